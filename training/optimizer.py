"""The training loop of all our networks."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

import torch

REPORTS: Final = 20


class Schedule(NamedTuple):
    steps: int
    peak_rate: float
    weight_decay: float

    def rate(self, step: int) -> float:
        """A short warm-up, a plateau, and a linear decay."""
        done = step / self.steps
        return self.peak_rate * min(done / 0.02 + 0.01, 1, (1 - done) / 0.7)


def optimize(
    parameters: Sequence[torch.Tensor],
    hidden: Sequence[torch.Tensor],
    losses: Iterator[torch.Tensor],
    schedule: Schedule,
) -> None:
    """Each item of `losses` holds the parts of one batch's loss. Muon updates `hidden`."""
    others = [weights for weights in parameters if all(weights is not h for h in hidden)]
    optimizers = Muon(hidden, 0, schedule.weight_decay), torch.optim.AdamW(others, weight_decay=0)
    recent, began = [], time.monotonic()
    for step, loss in zip(range(1, schedule.steps + 1), losses, strict=False):
        loss.sum().backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = schedule.rate(step)
            optimizer.step()
            optimizer.zero_grad()
        recent.append(loss.detach())
        if step % max(1, schedule.steps // REPORTS) == 0:
            means, recent = torch.stack(recent).mean(0).numpy(), []
            print(f"step {step}, {time.monotonic() - began:.0f} s: {means.round(4)}", flush=True)


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal (Jordan and others, 2024).

    PyTorch's own uses bfloat16, which is slow on most CPUs.
    """

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weights in group["params"]:
                velocity = self.state[weights].setdefault("velocity", torch.zeros_like(weights))
                velocity.mul_(group["momentum"]).add_(weights.grad)
                update = weights.grad.add(velocity, alpha=group["momentum"]).flatten(1)
                # At this scale, Muon takes the learning rates that suit AdamW.
                size = 0.2 * max(update.shape) ** 0.5
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(_orthogonalized(update).view(weights.shape), alpha=group["lr"] * size)


def _orthogonalized(matrix: torch.Tensor) -> torch.Tensor:
    """By Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalized(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix

"""Muon (Jordan and others, 2024). PyTorch's own uses bfloat16, which is slow on most CPUs."""

from collections.abc import Iterable

import torch


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal. It is for the matrices of hidden layers."""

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


def set_learning_rate(
    optimizers: Iterable[torch.optim.Optimizer], peak: float, done: float
) -> None:
    """A short warm-up, a plateau, and a linear decay. `done` runs from 0 to 1."""
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = peak * min(done / 0.02 + 0.01, 1, (1 - done) / 0.7)

"""Trains a convolutional network with a process for each of two cores.

Each process generates its own batches, so no core waits for data, and the gradients are averaged.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np
import torch
from torch import distributed, nn

from training.convolutions import Network
from training.optimizer import Muon, set_learning_rate

PROCESSES: Final = 2
LEARNING_RATE: Final = 0.004
CALIBRATION_BATCHES: Final = 40


Batches = Callable[[int], Iterator[Any]]
"""An endless stream, from a seed."""


def main(make_model: Callable[[], Network], batches: Batches, out: Path, steps: int) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--out", type=Path, default=out)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments = f"file://{folder}/store", make_model, batches, options.steps, options.out
        torch.multiprocessing.spawn(_train, arguments, PROCESSES)


def _train(
    rank: int,
    store: str,
    make_model: Callable[[], Network],
    batches: Batches,
    steps: int,
    out: Path,
) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    distributed.init_process_group("gloo", store, rank=rank, world_size=PROCESSES)
    model, stream = make_model().to(memory_format=torch.channels_last), batches(rank)
    shared = nn.parallel.DistributedDataParallel(model, forward_sync_buffers=False)
    _, *hidden, _ = (weights for weights in model.parameters() if weights.ndim > 1)
    others = [weights for weights in model.parameters() if all(weights is not h for h in hidden)]
    optimizers = Muon(hidden, 0, weight_decay=0.05), torch.optim.AdamW(others, weight_decay=0)
    recent, began = [], time.monotonic()
    for step, batch in enumerate(islice(stream, steps), 1):
        set_learning_rate(optimizers, LEARNING_RATE, step / steps)
        (figures := shared(batch))[:-1].sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        recent.append(figures.detach())
        if rank == 0 and step % max(1, steps // 20) == 0:
            means, recent = torch.stack(recent).mean(0).numpy(), []
            print(f"step {step}, {time.monotonic() - began:.0f} s: {means.round(4)}", flush=True)
    if rank == 0:
        with torch.no_grad():
            for batch in islice(stream, CALIBRATION_BATCHES):
                model.eval()(batch)
        np.savez_compressed(out, **model.stored())
    distributed.destroy_process_group()

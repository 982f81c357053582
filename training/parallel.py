"""Trains a convolutional network with a process for each of two cores.

Each process generates its own batches, so no core waits for data, and the gradients are averaged.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np
import torch
from torch import distributed, nn

from training.convolutions import Network
from training.optimizer import Schedule, optimize

PROCESSES: Final = 2
CALIBRATION_BATCHES: Final = 40


Batches = Callable[[int], Iterator[Any]]
"""An endless stream, from a seed."""


def main(make_model: Callable[[], Network], batches: Batches, out: Path, steps: int) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--rate", type=float, default=0.004, help="the learning rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--resume", action="store_true", help="go on from the weights in --out")
    parser.add_argument("--out", type=Path, default=out)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments = f"file://{folder}/store", make_model, batches, options
        torch.multiprocessing.spawn(_train, arguments, PROCESSES)


def _train(
    rank: int,
    store: str,
    make_model: Callable[[], Network],
    batches: Batches,
    options: argparse.Namespace,
) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    distributed.init_process_group("gloo", store, rank=rank, world_size=PROCESSES)
    model = make_model().to(memory_format=torch.channels_last)
    stream = batches(PROCESSES * options.seed + rank)
    if options.resume:
        model.restore(options.out, next(stream))
    shared = nn.parallel.DistributedDataParallel(model, forward_sync_buffers=False)
    _, *hidden, _ = (weights for weights in model.parameters() if weights.ndim > 1)
    schedule = Schedule(options.steps, options.rate, weight_decay=0.05)
    optimize(list(model.parameters()), hidden, map(shared, stream), schedule)
    if rank == 0:
        with torch.no_grad():
            for batch in islice(stream, CALIBRATION_BATCHES):
                model.eval()(batch)
        np.savez_compressed(options.out, **model.stored())
    distributed.destroy_process_group()

"""What a net is taught with, and the stream of batches that keeps a processor or a GPU busy. Needs PyTorch."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Callable, NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ..core.threads import core_count

#: Tensors whose first axis runs over the samples.
Batch = list[torch.Tensor]

#: A GPU learns faster than samples are painted. So each of its steps joins this many new batches,
_NEW_ON_A_GPU = 2
#: and those that were new so many steps ago. Each number is a multiple of every lesson's cycle of shapes.
_ECHOES = (60, 120, 180)


class Lesson(NamedTuple):
    #: Makes the arrays of a batch, from a generator and the step's number, which may choose their shape.
    draw: Callable[[np.random.Generator, int], tuple[np.ndarray, ...]]
    #: Gives the loss, from the net and those arrays as tensors.
    loss: Callable[..., torch.Tensor]


class _Steps(torch.utils.data.Dataset):
    """The new samples of each step. They follow from the seed and the step's number alone."""

    def __init__(self, lesson: Lesson, seed: int, count: int) -> None:
        self.lesson, self.seed, self.count = lesson, seed, count

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        drawn = [self.lesson.draw(rng, step) for _ in range(self.count)]
        return _joined([[torch.from_numpy(array).half() for array in arrays] for arrays in drawn])


def batches(lesson: Lesson, seed: int, steps: range, device: str) -> Iterator[Batch]:
    """The batch of each step, on the device. For a GPU, the other cores paint them, where processes can be forked."""
    on_gpu = device != "cpu"
    workers = core_count() - 1 if on_gpu and sys.platform == "linux" else 0
    loader = torch.utils.data.DataLoader(
        _Steps(lesson, seed, _NEW_ON_A_GPU if on_gpu else 1),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        worker_init_fn=lambda _: threadpool_limits(1),
        pin_memory=on_gpu,
    )
    echoes, recent = _ECHOES if on_gpu else (), dict[int, Batch]()
    for step, new in zip(steps, loader):
        recent[step] = [tensor.to(device, non_blocking=True) for tensor in new]
        parts = [recent[step - age] for age in (0, *echoes) if step - age in recent]
        recent.pop(step - max(echoes, default=0), None)
        yield [tensor.float() for tensor in _joined(parts)]


def _joined(parts: list[Batch]) -> Batch:
    return [torch.cat(tensors) for tensors in zip(*parts)]

"""Hundreds of tests show the nets the same phantom, so each answer is worked out once.

Commands that run in a process of their own do not use this.
"""

import functools
import hashlib
from dataclasses import dataclass, field

import numpy as np

from LiverRandomWalkLib.core.progress import silent


@dataclass(frozen=True)
class Question:
    digest: bytes
    arguments: tuple = field(compare=False)


def cached(run):
    """`unet.run`, for which the same net, inputs and region give a copy of the earlier logits."""
    answers = functools.lru_cache(maxsize=16)(lambda question: run(*question.arguments))

    @functools.wraps(run)
    def run_once(description, weights, inputs, region=None, progress=silent):
        digest = hashlib.sha1(repr(description).encode())
        for array in (*weights.values(), *inputs, np.zeros(0) if region is None else region):
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array))
        logits = answers(Question(digest.digest(), (description, weights, inputs, region, progress)))
        return {name: logit.copy() for name, logit in logits.items()}

    return run_once

"""How long and from what seed to train."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingSettings:
    seed: int = 0
    steps: int = 12000  # of the net
    views: int = 4  # of each scan, for the trees
    rounds: int = 300  # of boosting

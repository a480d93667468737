"""Boosted oblivious trees on byte features, evaluated with numpy. Models of formats 1 and 2 have them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

_CHUNK = 1 << 15


def score(trees: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """The summed leaves for each column of `features`, which is uint8 with one row a feature.

    All nodes of one depth in a tree ask the same question, `feature > threshold`. The answers, the
    first as the highest bit, number the leaf.
    """
    splits = [list(zip(f, t)) for f, t in zip(trees["feature"].tolist(), trees["threshold"].astype(np.uint8))]
    leaves = trees["leaves"].astype(np.float32)
    total = np.zeros(features.shape[1], np.float32)
    for start in range(0, len(total), _CHUNK):
        rows, out = list(features[:, start : start + _CHUNK]), total[start : start + _CHUNK]
        answer, leaf, value = np.empty(len(out), bool), np.empty(len(out), np.uint8), np.empty_like(out)
        bit = answer.view(np.uint8)
        for questions, values in zip(splits, leaves):
            leaf.fill(0)
            for feature, threshold in questions:
                np.greater(rows[feature], threshold, out=answer)
                leaf += leaf
                leaf += bit
            out += values.take(leaf, out=value, mode="wrap")
    return total

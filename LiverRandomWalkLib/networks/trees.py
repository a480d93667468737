"""Boosted oblivious trees on byte features, evaluated with numpy."""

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


def fit(
    features: np.ndarray, truth: np.ndarray, baseline: np.ndarray, rounds: int, depth: int, seed: int
) -> dict[str, np.ndarray]:
    """Trees whose score, added to `baseline`, is the logit of `truth` (0 to 1). Needs CatBoost."""
    import json
    import tempfile
    from pathlib import Path

    import catboost

    model = catboost.CatBoost(
        {
            "loss_function": "CrossEntropy",
            "iterations": rounds,
            "depth": depth,
            "learning_rate": min(30 / rounds, 0.3),
            "l2_leaf_reg": 100,
            "leaf_estimation_iterations": 1,
            "border_count": 64,
            "subsample": 0.5,
            "bootstrap_type": "Bernoulli",
            "random_seed": seed,
            "allow_writing_files": False,
            "verbose": False,
        }
    )
    model.fit(catboost.Pool(features.T.astype(np.float32), truth, baseline=baseline))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trees.json")
        model.save_model(str(path), format="json")
        saved = json.loads(path.read_text())["oblivious_trees"]
    # A tree that stopped early gets leading questions that no byte answers with yes.
    feature, threshold = np.zeros((len(saved), depth), np.int16), np.full((len(saved), depth), 255, np.uint8)
    leaves = np.zeros((len(saved), 2**depth), np.float16)
    for number, tree in enumerate(saved):
        for bit, split in enumerate(tree["splits"] or [], 1):
            feature[number, -bit], threshold[number, -bit] = split["float_feature_index"], int(split["border"])
        leaves[number, : len(tree["leaf_values"])] = tree["leaf_values"]
    return {"feature": feature, "threshold": threshold, "leaves": leaves}

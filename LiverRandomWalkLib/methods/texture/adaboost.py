"""PCA, then AdaBoost over RBF support vector machines (Zheng et al. 2016, eqs. 9 to 12)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...imaging.filters import sigmoid

_CHUNK = 1024


@dataclass(frozen=True)
class AdaBoostParams:
    components: int = 10
    rounds: int = 8
    #: Sigma falls geometrically between these multiples of the samples' spread.
    sigmas: tuple[float, float] = (2.0, 0.5)
    #: Each SVM sees this many samples, drawn by their weights; training on all would take days.
    samples: int = 1200
    penalty: float = 10.0


def probability(model: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """Eq. 12 for each column of `features`, on the weighted sum of eq. 11 before its sign is taken."""
    projected = _project(model, features)
    votes = np.zeros(len(projected), np.float32)
    for number, (gamma, bias, alpha) in enumerate(model["machines"].tolist()):
        own = model["machine"] == number
        votes += alpha * np.sign(decision(projected, model["vectors"][own], model["duals"][own], gamma) + bias)
    return sigmoid(votes)


def decision(points: np.ndarray, vectors: np.ndarray, duals: np.ndarray, gamma: float) -> np.ndarray:
    """The sum of dual * exp(-gamma |point - vector|²), with the whole exponent from one matrix product."""
    left = np.column_stack([points, (points * points).sum(axis=1), np.ones(len(points), np.float32)])
    right = gamma * np.vstack([2 * vectors.T, -np.ones(len(vectors), np.float32), -(vectors * vectors).sum(axis=1)])
    sums = np.empty(len(points), np.float32)
    for start in range(0, len(points), _CHUNK):
        exponent = left[start : start + _CHUNK] @ right
        sums[start : start + _CHUNK] = np.exp(np.maximum(exponent, -50, out=exponent), out=exponent) @ duals
    return sums


def _project(model: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    return features.T @ model["projection"] - model["mean"] @ model["projection"]


def fit(
    features: np.ndarray, is_liver: np.ndarray, params: AdaBoostParams, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Needs scikit-learn. Features are standardised before the PCA, since their units differ."""
    from sklearn.decomposition import PCA
    from sklearn.svm import SVC

    mean, scale = features.mean(axis=1, dtype=float), features.std(axis=1, dtype=float) + 1e-6
    some = features[:, :: max(1, features.shape[1] // 50_000)]
    pca = PCA(params.components, svd_solver="full").fit((some.T - mean) / scale)
    model = {"mean": mean.astype(np.float32), "projection": (pca.components_ / scale).T.astype(np.float32)}
    points, signs = _project(model, features), np.where(is_liver, 1.0, -1.0)
    weights = np.full(len(signs), 1 / len(signs))
    machines, vectors, duals = [], [], []
    for sigma in np.geomspace(*params.sigmas, params.rounds) * np.sqrt(pca.explained_variance_.sum()):
        drawn, gamma = rng.choice(len(signs), params.samples, p=weights), float(1 / (2 * sigma**2))
        svm = SVC(C=params.penalty, gamma=gamma).fit(points[drawn], signs[drawn])
        support, dual = svm.support_vectors_.astype(np.float32), svm.dual_coef_[0].astype(np.float32)
        answers = np.sign(decision(points, support, dual, gamma) + svm.intercept_[0])
        error = float(np.clip(weights[answers != signs].sum(), 1e-6, 0.5))
        alpha = -0.5 * np.log(error / (1 - error))
        weights *= np.exp(-alpha * signs * answers)
        weights /= weights.sum()
        machines.append((gamma, svm.intercept_[0], alpha))
        vectors.append(support)
        duals.append(dual)
    machine = np.repeat(np.arange(len(duals), dtype=np.int16), [len(dual) for dual in duals])
    model.update(machines=np.array(machines), machine=machine, vectors=np.vstack(vectors), duals=np.concatenate(duals))
    return model

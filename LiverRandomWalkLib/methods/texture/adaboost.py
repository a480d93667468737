"""PCA, then AdaBoost over RBF support vector machines (Zheng et al. 2016, eqs. 9 to 12)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.threads import in_parallel

_CHUNK, _CHUNKS_AT_ONCE = 128, 32
#: An SVM's margin lies at 1.
_SURE_DECISION = 1.1


@dataclass(frozen=True)
class AdaBoostParams:
    components: int = 60
    rounds: int = 4
    #: Sigma falls geometrically between these multiples of the samples' spread.
    sigmas: tuple[float, float] = (0.8, 0.4)
    #: Each SVM sees this many samples, drawn by their weights. The time of a scan grows with it.
    samples: int = 3000
    penalty: float = 3.0


def vote(model: Mapping[str, np.ndarray], projected: np.ndarray) -> np.ndarray:
    """The weighted mean of eq. 11, from -1 to 1, for each row of features times the model's "projection".

    Unlike in the paper, a machine's answer is its decision clipped to that range, and not only its sign. And once
    the machines so far are sure of a row, the rest are taken to agree.
    """
    votes, sums, spent = np.zeros(len(projected), np.float32), np.zeros(len(projected), np.float32), 0.0
    asked, alphas = np.arange(len(projected)), model["machines"][:, 2].tolist()
    for number, alpha in enumerate(alphas):
        decisions = machine_decision(model, number, projected[asked])
        votes[asked] += alpha * decisions.clip(-1, 1)
        sums[asked] += alpha * decisions
        spent += alpha
        is_sure = np.abs(sums[asked]) > _SURE_DECISION * spent
        votes[asked[is_sure]] += np.sign(sums[asked[is_sure]]) * (sum(alphas) - spent)
        asked = asked[~is_sure]
    return votes / max(spent, 1e-6)


def machine_decision(model: Mapping[str, np.ndarray], number: int, projected: np.ndarray) -> np.ndarray:
    (gamma, bias, _), own = model["machines"][number].tolist(), model["machine"] == number
    points = projected - model["mean"] @ model["projection"]
    return decision(points, model["vectors"][own].astype(np.float32), model["duals"][own], gamma) + bias


def decision(points: np.ndarray, vectors: np.ndarray, duals: np.ndarray, gamma: float) -> np.ndarray:
    """The sum of dual * exp(-gamma |point - vector|²), with the whole exponent from one matrix product."""
    right = gamma * np.vstack([2 * vectors.T, -np.ones(len(vectors), np.float32), -(vectors * vectors).sum(axis=1)])
    sums = np.empty(len(points), np.float32)

    def work_out(first: int) -> None:
        own = points[first : first + _CHUNK * _CHUNKS_AT_ONCE]
        left = np.column_stack([own, (own * own).sum(axis=1), np.ones(len(own), np.float32)])
        for start in range(0, len(left), _CHUNK):
            exponent = left[start : start + _CHUNK] @ right
            sums[first + start :][: len(exponent)] = np.exp(exponent, out=exponent) @ duals

    in_parallel(work_out, range(0, len(points), _CHUNK * _CHUNKS_AT_ONCE))
    return sums


def fit(
    features: np.ndarray, is_liver: np.ndarray, emphasis: np.ndarray, params: AdaBoostParams, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Needs scikit-learn. Each column of `features` is standardised, then multiplied by its `emphasis`."""
    from sklearn.decomposition import PCA
    from sklearn.svm import SVC

    mean = features.mean(axis=0, dtype=float).astype(np.float32)
    some = features[:: max(1, len(features) // 50_000)] - mean
    gain = emphasis / (some.std(axis=0, dtype=float) + 1e-6)
    pca = PCA(params.components, svd_solver="full").fit(some * gain)
    model = {"mean": mean, "projection": (pca.components_ * gain).T.astype(np.float32)}
    points, signs = (features - mean) @ model["projection"], np.where(is_liver, 1.0, -1.0)
    weights = np.full(len(signs), 1 / len(signs))
    machines, vectors, duals = [], [], []
    for sigma in np.geomspace(*params.sigmas, params.rounds) * np.sqrt(pca.explained_variance_.sum()):
        drawn, gamma = rng.choice(len(signs), params.samples, p=weights), float(1 / (2 * sigma**2))
        distinct, repeats = np.unique(drawn, return_counts=True)
        svm = SVC(C=params.penalty, gamma=gamma).fit(points[distinct], signs[distinct], repeats)
        support, dual = svm.support_vectors_.astype(np.float16), svm.dual_coef_[0].astype(np.float32)
        answers = np.clip(decision(points, support.astype(np.float32), dual, gamma) + svm.intercept_[0], -1, 1)
        error = float(np.clip(weights[np.sign(answers) != signs].sum(), 1e-3, 0.5))
        alpha = -0.5 * np.log(error / (1 - error))
        weights *= np.exp(-alpha * signs * answers)
        weights /= weights.sum()
        machines.append((gamma, svm.intercept_[0], alpha))
        vectors.append(support)
        duals.append(dual)
    machine = np.repeat(np.arange(len(duals), dtype=np.int16), [len(dual) for dual in duals])
    model.update(machines=np.array(machines), machine=machine, vectors=np.vstack(vectors), duals=np.concatenate(duals))
    return model

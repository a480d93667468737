import threading
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from LiverRandomWalkLib import InputError, random_walker
from LiverRandomWalkLib.core import threads
from LiverRandomWalkLib.core.errors import ConvergenceError
from LiverRandomWalkLib.walker.solve import Prior, walk
from LiverRandomWalkLib.walker.weights import gaussian_weights


def problem(seed, shape, labels=2, share=0.03):
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.random(shape), 2)
    image = (image > np.median(image)) * 0.5 + rng.normal(0, 0.05, shape)
    seeds = rng.integers(1, labels + 1, shape) * (rng.random(shape) < share)
    seeds.ravel()[:labels] = np.arange(1, labels + 1)
    return image, seeds


def reference(image, seeds, beta, gains=(1, 1, 1), prior=None, pull=0.0, dense=True):
    """Grady's system, assembled edge by edge."""
    index, matrix = np.arange(image.size).reshape(image.shape), sparse.lil_matrix((image.size,) * 2)
    flat = image.astype(np.float32).ravel()
    for axis in range(image.ndim):
        a, b = np.delete(index, -1, axis).ravel(), np.delete(index, 0, axis).ravel()
        matrix[a, b] = matrix[b, a] = gains[axis] * (np.exp(-beta * (flat[a] - flat[b]).astype(float) ** 2) + 1e-10)
    laplacian = (sparse.diags(np.ravel(matrix.sum(axis=1)) + pull) - matrix).tocsr()
    free, marks = seeds.ravel() == 0, seeds.ravel()[:, None] == np.arange(1, seeds.max() + 1)
    right = -laplacian[free] @ marks.astype(float) + (
        0 if prior is None else pull * np.array([p.ravel()[free] for p in prior]).T
    )
    system = laplacian[free][:, free]
    return (np.linalg.solve(system.toarray(), right) if dense else spsolve(system.tocsc(), right)).T


def test_a_chain_divides_like_resistors():
    found = walk(lambda axis, here, there: np.array([1, 1 / 3])[np.minimum(here, there)], np.array([1, 0, 2]))
    assert found.probability(1) == pytest.approx([1, 0.75, 0])


@given(
    st.integers(0, 999),
    st.sampled_from([(9, 11), (5, 6, 7), (1, 8, 9)]),
    st.integers(2, 5),
    st.sampled_from([0, 10, 130]),
    st.booleans(),
)
def test_it_equals_a_dense_solve(seed, shape, labels, beta, with_prior):
    image, seeds = problem(seed, shape, labels, 0.1)
    gains = np.array([0.2, 1.0, 0.7])[: len(shape)]
    prior = list(np.moveaxis(np.random.default_rng(seed).dirichlet([1] * labels, shape), -1, 0)) if with_prior else None
    found = walk(gaussian_weights([(image, beta)], gains), seeds, prior and Prior(prior, 0.3))
    assert found.chances == pytest.approx(reference(image, seeds, beta, gains, prior, 0.3 * with_prior), abs=1e-3)


@pytest.mark.parametrize("shape", [(90, 100), (18, 22, 24)])
@pytest.mark.parametrize("beta", [0, 130, 2000, 1e9])
def test_the_multigrid_is_right_at_any_beta(shape, beta):
    image, seeds = problem(1, shape, 3, 0.01)
    found = walk(gaussian_weights([(image, beta)]), seeds)
    assert (
        found.chances.min() >= 0
        and found.chances.max() <= 1
        and found.chances.sum(axis=0) == pytest.approx(1, abs=1e-5)
    )
    assert np.abs(found.chances - reference(image, seeds, beta, dense=False)).mean() < 2e-3


def test_a_large_walk_is_shared_out_and_gives_what_one_thread_gives(monkeypatch):
    image, seeds = np.random.default_rng(0).random((50, 50, 60)), np.zeros((50, 50, 60), np.int8)
    seeds[..., 0], seeds[..., -1] = 1, 2
    plain, names = gaussian_weights([(image, 3)]), set()

    def weights(*edges):
        names.add(threading.current_thread().name)
        return plain(*edges)

    with monkeypatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setattr("LiverRandomWalkLib.walker.weights._NODES_AT_ONCE", seeds.size)
        patch.setattr("LiverRandomWalkLib.walker.weights._EDGES_AT_ONCE", 3 * seeds.size)
        expected = walk(weights, seeds, tolerance=1e-6).chances
    assert names == {"MainThread"}
    for name in threads.BLAS_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(threads, "core_count", lambda: 2)
    assert walk(weights, seeds, tolerance=1e-6).chances == pytest.approx(expected, abs=1e-4)
    assert len(names) > 1


def test_a_strong_prior_gives_the_exact_answer():
    image, seeds = problem(3, (18, 22, 24), 2, 0.01)
    first = np.random.default_rng(3).random(image.shape) / 2 + np.linspace(0, 0.5, 24)
    prior, weights = [first, 1 - first], gaussian_weights([(image, 10)])
    exact = reference(image, seeds, 10, prior=prior, pull=0.56, dense=False)
    assert walk(weights, seeds, Prior(prior, 0.56)).chances == pytest.approx(exact, abs=0.01)


def test_a_warm_start_gives_the_same_in_fewer_steps():
    image, seeds = problem(2, (20, 22, 24))
    weights, cold, warm = gaussian_weights([(image, 30)]), [], []
    first = walk(weights, seeds, progress=lambda *_: cold.append(1))
    second = walk(weights, seeds, guess=[first.probability(1)], progress=lambda *_: warm.append(1))
    assert second.chances == pytest.approx(first.chances, abs=0.02) and len(warm) < len(cold)


def test_an_unconverged_solve_raises():
    image, seeds = problem(2, (20, 22, 24))
    with pytest.raises(ConvergenceError):
        walk(gaussian_weights([(image, 130)]), seeds, max_steps=1)


def test_no_seeds_all_seeds_one_label_and_unreached_regions():
    image = np.zeros((3, 7))
    weights, wall = gaussian_weights([(image, 1)]), np.array([[1, 0, 2, -1, 0, 0, 0]] * 3)
    assert not walk(weights, np.zeros((3, 7), int)).labels().any()
    assert (walk(weights, np.full((3, 7), 2)).labels() == 2).all()
    assert (walk(weights, np.eye(3, 7, dtype=int)).labels() == 1).all()
    assert not walk(weights, wall).probability(2)[:, 3:].any()
    assert (random_walker(image, wall)[:, 3:] == -1).all()
    assert (walk(weights, np.zeros((3, 7), int), Prior([image + 0.2, image + 0.8], 1.0)).labels() == 2).all()


@pytest.mark.parametrize(
    ("image", "seeds"),
    [(np.zeros((4, 4)), np.zeros((4, 4), int)), (np.full((4, 4), np.nan), np.eye(4)), (np.zeros((4, 4)), np.eye(3))],
)
def test_bad_arguments_are_refused(image, seeds):
    with pytest.raises(InputError):
        random_walker(image, seeds)


@pytest.mark.parametrize("spacing", [None, (2.5, 0.8, 1.0)])
@pytest.mark.parametrize("shape", [(60, 70), (14, 16, 18)])
@pytest.mark.parametrize(
    "stored",
    [
        lambda x: x,
        lambda x: 100 * x,
        lambda x: (200 * x + 40).clip(0).astype(np.uint8),
        lambda x: (900 * x).astype(np.int16),
    ],
)
def test_the_labels_are_scikit_images(shape, spacing, stored):
    theirs = pytest.importorskip("skimage.segmentation").random_walker
    image, seeds = problem(3, shape, 3)
    image, spacing = stored(image), spacing and spacing[: len(shape)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = theirs(image, seeds, spacing=spacing, mode="bf")
    assert np.mean(random_walker(image, seeds, spacing=spacing) == expected) > 0.995
    assert np.array_equal(
        random_walker(image, 3 * seeds, spacing=spacing), 3 * random_walker(image, seeds, spacing=spacing)
    )

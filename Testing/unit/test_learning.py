import os
import sys

import numpy as np
import pytest
from scipy import ndimage

from LiverRandomWalkLib.methods.texture import adaboost
from LiverRandomWalkLib.networks import convolution, trees, unet
from LiverRandomWalkLib.networks.description import NetDescription

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("shape", "share"), [((5, 6, 7), 0.7), ((1, 1, 1), 1), ((21, 20, 30), 0.02)])
def test_a_layer_equals_scipys_correlation_within_its_region(shape, share):
    x, weight = RNG.normal(size=(*shape, 3)).astype("f4"), RNG.normal(size=(2, 3, 3, 3, 3)).astype("f4")
    active = RNG.random(shape) < share
    level = unet._Level(active.repeat(2, 0).repeat(2, 1).repeat(2, 2))
    expected = sum(ndimage.correlate(x[..., c] * active, weight[1, ..., c], mode="constant") for c in range(3))
    rows = np.vstack([x[active], np.zeros((1, 3), "f4")])
    found = convolution.convolved(rows, level.windows, weight.reshape(2, -1), np.array([0, 2], "f4"))
    assert found[:-1, 1] == pytest.approx(expected[active] + 2, abs=1e-4)
    assert not found[-1].any()


@pytest.mark.training
@pytest.mark.parametrize("in_region", [False, True])
def test_numpy_runs_the_net_as_pytorch_does(in_region):
    torch = pytest.importorskip("torch")
    from LiverRandomWalkLib.training.unet import TorchNet

    torch.manual_seed(0)
    design = NetDescription((8, 12, 16), ("hu",), tuple("abcde"), 3.0, runs_in_region=in_region)
    model, hu = TorchNet(design), RNG.uniform(-200, 300, (32, 16, 48))
    tensor = torch.from_numpy(unet.scaled(hu, design))[None, None]
    for _ in range(20):
        model(tensor)  # moves the running means off their first values
    region = np.zeros(hu.shape, bool)
    region[3:20, 5:12, 9:30] = True
    expected = model.eval()(tensor, torch.from_numpy(region).float()[None, None] if in_region else None)[0].detach()
    found = np.array(list(unet.run(design, model.export(), unet.scaled(hu, design)[None], region).values()))
    assert found[:, region] == pytest.approx(expected.numpy()[:, region], abs=0.03)
    assert (found[:, -1] == unet.BEYOND).all() == in_region


@pytest.mark.training
def test_a_net_that_starts_from_exported_weights_gives_their_answers():
    torch = pytest.importorskip("torch")
    from LiverRandomWalkLib.training.unet import TorchNet

    torch.manual_seed(0)
    design, batch = NetDescription((8, 12), ("hu",), ("a",), 3.0), RNG.normal(size=(2, 1, 32, 32, 32)).astype("f4")
    weights, second = TorchNet(design).export(), TorchNet(design)
    second.start_from(weights, torch.from_numpy(batch))
    expected = unet.run(design, weights, batch[0])["a"]
    assert second(torch.from_numpy(batch))[0, 0].detach().numpy() == pytest.approx(expected, abs=0.02)


def test_trees_equal_a_walk_through_each_one():
    model = {
        "feature": RNG.integers(0, 5, (7, 3)),
        "threshold": RNG.integers(0, 255, (7, 3)),
        "leaves": RNG.random((7, 8)),
    }
    features = RNG.integers(0, 256, (5, 70_000), dtype=np.uint8)
    leaf = ((features[model["feature"]] > model["threshold"][..., None]) * np.array([4, 2, 1])[:, None]).sum(axis=1)
    assert trees.score(model, features) == pytest.approx(
        np.take_along_axis(model["leaves"], leaf, 1).sum(axis=0), abs=1e-5
    )


def test_the_svm_is_evaluated_as_scikit_learn_does():
    svm = pytest.importorskip("sklearn.svm")
    points = RNG.normal(size=(300, 4)).astype(np.float32)
    machine = svm.SVC(gamma=0.3).fit(points, np.linalg.norm(points, axis=1) > 2)
    found = adaboost.decision(
        points, machine.support_vectors_.astype(np.float32), machine.dual_coef_[0].astype(np.float32), 0.3
    )
    assert found + machine.intercept_[0] == pytest.approx(machine.decision_function(points), abs=1e-3)


def test_adaboost_gives_graded_probabilities_with_a_falling_sigma():
    pytest.importorskip("sklearn")
    features = RNG.normal(size=(3, 4000)).astype(np.float32)
    truth = np.linalg.norm(features, axis=0) + RNG.normal(0, 0.1, 4000) > 1.5
    model = adaboost.fit(features.T, truth, np.ones(3), adaboost.AdaBoostParams(components=3, samples=300), RNG)
    chance = (adaboost.vote(model, features.T @ model["projection"]) + 1) / 2
    assert (
        np.mean((chance > 0.5) == truth) > 0.9
        and len(np.unique(chance)) > 4
        and (np.diff(model["machines"][:, 0]) > 0).all()
    )


@pytest.mark.training
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.filterwarnings("ignore")
def test_batches_for_a_gpu_come_from_other_processes_and_echo_earlier_steps(monkeypatch):
    torch = pytest.importorskip("torch")
    from LiverRandomWalkLib.training import batches

    monkeypatch.setattr(batches, "core_count", lambda: 2)
    monkeypatch.setattr(batches, "_ECHOES", (2, 4))
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, *args, **kwargs: tensor)
    parent = os.getpid()
    lesson = batches.Lesson(lambda rng, step: (np.array([[step, os.getpid() == parent]], float),), None)
    *_, (last,) = batches.batches(lesson, 0, range(7), "cuda")
    assert last.tolist() == [[6, 0], [6, 0], [4, 0], [4, 0], [2, 0], [2, 0]]

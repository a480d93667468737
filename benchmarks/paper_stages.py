"""What each stage of the papers' methods adds, for `methods`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np

from LiverRandomWalkLib import Volume, evaluate, segment
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.imaging.hounsfield import windowed
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.models import load_model, save_model
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.methods.masks import PAPER_SPACING_MM, Walked, paper_prediction
from LiverRandomWalkLib.methods.texture.one_window import histogram_seeds
from LiverRandomWalkLib.methods.texture.recipe import prepared, seeded, walked
from LiverRandomWalkLib.methods.texture.seeds import Seeded
from LiverRandomWalkLib.training import texture as training
from LiverRandomWalkLib.training.appearance import repaint
from LiverRandomWalkLib.training.canvas import Canvas
from LiverRandomWalkLib.training.cases import TRAIN, read_cases
from LiverRandomWalkLib.walker.solve import INSIDE

from .conditions import edge_tumour, scan_of
from .scans import ROOT, Labelled, dice, markdown

BETAS = (10, 50, 150, 500, 1500, 3000, 10000)
_FEW_SLICES = 15
#: Pixels are drawn from each of them this many times.
_DRAWS = 3
#: The Dice on each scan, by what was run.
Scores = dict[str, list[float]]


def _dice(case: Labelled, method: str, model: Path | None = None, beta: float | None = None) -> float:
    mask = segment(case.scan, method=method, model=model, beta=beta).mask
    return 0.0 if mask is None else dice(mask.voxels, case.labels.voxels)


def _model_of_few_slices(data: Path, path: Path) -> Path:
    """Trained on one slice each of 15 patients, from the liver's tip to the heart, as it is and in other contrast."""
    cases, rng, samples = read_cases(ROOT / "training" / "split.csv", data), np.random.default_rng(0), []
    patients = list({case.patient: case for case in cases if case.split == TRAIN}.values())
    for number, height in zip(rng.permutation(len(patients)), np.linspace(0.05, 1.25, _FEW_SLICES)):
        whole = patients[number].canvas(PAPER_SPACING_MM)
        span = bounds(whole.liver > 0.5)[0]
        k = min(round(span.start + height * (span.stop - 1 - span.start)), len(whole.hu) - 1)
        liver, lesion = (np.broadcast_to(labels[k], labels.shape) for labels in (whole.liver, whole.lesion))
        canvas = dataclasses.replace(Canvas.of(whole.hu, liver, lesion, whole.spacing_mm), liver_hu=whole.liver_hu)
        for _ in range(_DRAWS):
            varied = dataclasses.replace(canvas, spacing_mm=canvas.spacing_mm * np.exp(rng.normal(0, 0.1)))
            repaint(varied, rng, keep_shape=True)
            samples += [training.samples_in(own, np.array([k]), rng) for own in (canvas, varied)]
    save_model(Output(path, overwrite=True), "texture", *training.fitted(samples, rng))
    return path


def _mask(overview: Overview, given: Seeded, alpha: float | None = None, beta: float | None = None) -> Volume:
    outcome = Walked(
        given.grey.like(walked(given, alpha, beta)), given.seeds, given.probability, given.body, given.peak_hu
    )
    prediction, grid = paper_prediction(overview, outcome, Options("texture")), overview.scan.grid
    return Volume(resample(prediction.image.like(prediction.probabilities[LIVER]).volume, grid).voxels > 0.5, grid)


def _by_histogram(overview: Overview) -> Seeded:
    """With no probability image: the seeds come from the histogram alone."""
    body, denoised, peak_hu = prepared(overview)
    seeds = body.like(histogram_seeds(denoised.voxels, peak_hu, body.grid.spacing_mm))
    near = bounds(seeds.voxels == INSIDE, 45 / body.grid.spacing_mm)
    grey = body.crop(near).like(windowed(body.voxels[near]))
    return Seeded(grey, np.zeros_like(grey.voxels), seeds.voxels[near], body, peak_hu)


def texture_stages(data: Path, cases: list[Labelled], output: Path) -> tuple[Scores, np.ndarray]:
    """Also the paper's five errors at each of `BETAS`."""
    scores, errors = Scores(), []
    few, model = _model_of_few_slices(data, output / "texture-15.npz"), load_model(None, "texture")
    for case in cases:
        overview = Overview(case.scan)
        given = seeded(overview, model)
        masks = {
            "`texture`": _mask(overview, given),
            "the probability in the seeds alone (alpha 0)": _mask(overview, given, alpha=0),
            "no probability image": _mask(overview, _by_histogram(overview), alpha=0),
        }
        for name, mask in masks.items():
            scores.setdefault(name, []).append(dice(mask.voxels, case.labels.voxels))
        scores.setdefault(f"trained on {_FEW_SLICES} slices", []).append(_dice(case, "texture", few))
        sweep = [evaluate(_mask(overview, given, beta=beta), case.labels) for beta in BETAS]
        errors.append([[100 * m.voe, 100 * abs(m.rvd), m.asd_mm, m.rmse_mm, m.msd_mm / 10] for m in sweep])
    return scores, np.mean(errors, axis=0)


def anatomy_stages(cases: list[Labelled]) -> Scores:
    betas = {"`anatomy`": None, "blind to the image's edges (beta 0)": 0}
    return {name: [_dice(case, "anatomy", beta=beta) for case in cases] for name, beta in betas.items()}


def edge_tumours(cases: list[Labelled]) -> str:
    """Two tumours of about 5 cm, one dark and one faint, are simulated at the edge of each liver."""
    kept = {"texture": list[float](), "anatomy": list[float]()}
    for number, case in enumerate(cases):
        canvas, rng = case.canvas(), np.random.default_rng(number)
        tumours = edge_tumour(canvas, 28, -rng.uniform(55, 85), rng) | edge_tumour(
            canvas, 24, -rng.uniform(30, 50), rng
        )
        for method, shares in kept.items():
            mask = segment(scan_of(canvas), method=method).mask
            shares.append(0.0 if mask is None else 100 * float(np.mean(mask.voxels[tumours] > 0)))
    rows = ([f"`{method}`", f"{np.mean(shares):.0f}", f"{min(shares):.0f}"] for method, shares in kept.items())
    return markdown(["method", "simulated tumour kept, %", "in the worst scan, %"], rows)

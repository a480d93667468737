"""The three methods side by side. It rewrites the figures of docs/methods.md and the plot of the beta sweep."""

from __future__ import annotations

import re
import time
from pathlib import Path

import numpy as np

from LiverRandomWalkLib import Result, Volume, evaluate, read, segment
from LiverRandomWalkLib.core.options import METHODS
from LiverRandomWalkLib.imaging.morphology import fill_holes, largest
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.models import load_model
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.methods.texture import recipe as texture
from LiverRandomWalkLib.walker.solve import INSIDE

from .lesions import candidates
from .scans import ROOT, Labelled, dice, held_out, markdown, unseen

BETAS = (10, 30, 50, 90, 150, 200, 250)
_PAPERS = {"fused": "", "texture": "0.956 on four scans", "anatomy": "0.91 to 0.94, in 210 s"}
_CURVES = {
    "VOE, %": "#1f62c4",
    "absolute RVD, %": "#c42f1f",
    "ASD, mm": "#2e8b3d",
    "RMSE, mm": "#7d3fb0",
    "MSD, cm": "#1c9aa8",
}


def _whole(cases: list[Labelled], split: int) -> str:
    rows = []
    for method in METHODS:
        scores, seconds, lesions = [], [], []
        for case in cases:
            scan, start = case.scan, time.perf_counter()
            result = segment(scan, method=method, lesions=True)
            seconds.append(time.perf_counter() - start)
            scores.append(0.0 if result.mask is None else dice(result.mask.voxels, case.labels.voxels))
            lesions.append(candidates(result, case))
        lesion_dice, false = (np.mean([value for value in column if value is not None]) for column in zip(*lesions))
        figures = [f"{x:.3f}" for x in (np.mean(scores[:split]), np.mean(scores[split:]), np.mean(scores), min(scores))]
        rows.append(
            [
                f"`{method}`",
                *figures,
                _PAPERS[method],
                f"{np.mean(seconds):.1f} ({max(seconds):.1f})",
                f"{lesion_dice:.2f}",
                f"{false:.1f}",
            ]
        )
    header = [
        "method",
        "Dice, validation",
        "test",
        "all",
        "lowest",
        "its paper",
        "seconds, mean (longest)",
        "lesion Dice",
        "false candidates a scan",
    ]
    return markdown(header, rows)


def _texture_walks(case: Labelled) -> tuple[list[float], list[list[float]]]:
    """Dice on the largest slice with and without the probability image, and the errors at each beta."""
    image, grey, seeds = texture.seeded(Overview(case.scan))
    probability = texture.probability_image(grey, seeds, load_model(None, "texture"))
    grid, k = case.scan.grid, int(np.count_nonzero(case.labels.voxels, axis=(1, 2)).argmax())

    def mask(alpha: float, beta: float) -> Volume:
        solid = fill_holes(
            largest(texture.walked(grey, probability, seeds, alpha, beta) > 0.5) | (seeds == INSIDE),
            in_plane=True,
        )
        return Volume(resample(image.like(solid).volume, grid).voxels > 0.5, grid)

    sweep = [evaluate(mask(texture.ALPHA, beta), case.labels) for beta in BETAS]
    slices = [dice(mask(alpha, texture.BETA).voxels[k], case.labels.voxels[k]) for alpha in (texture.ALPHA, 0)]
    return slices, [[100 * m.voe, 100 * abs(m.rvd), m.asd_mm, m.rmse_mm, m.msd_mm / 10] for m in sweep]


def _plot(errors: np.ndarray) -> str:
    top = 5 * np.ceil(errors.max() / 5)
    xs = 40 + 1.6 * np.array(BETAS)
    parts = ['<rect width="600" height="290" fill="white"/>', '<text x="250" y="283">β</text>']
    parts += [f'<text x="{x:.0f}" y="266" text-anchor="middle">{beta}</text>' for x, beta in zip(xs, BETAS)]
    for tick in np.arange(0, top + 1, 5):
        y = 250 - 235 * tick / top
        parts.append(
            f'<path d="M45 {y:.0f}H450" stroke="#ddd"/><text x="38" y="{y + 4:.0f}" text-anchor="end">{tick:.0f}</text>'
        )
    for number, ((name, colour), values) in enumerate(zip(_CURVES.items(), errors.T)):
        points = " ".join(f"{x:.0f},{250 - 235 * value / top:.1f}" for x, value in zip(xs, values))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="465" y="{30 + 20 * number}" fill="{colour}">{name}</text>')
    body = "\n".join(parts)
    frame = 'xmlns="http://www.w3.org/2000/svg" width="600" height="290" font-family="sans-serif" font-size="13"'
    return f"<svg {frame}>\n{body}\n</svg>\n"


def _hard_scans(data: Path) -> str:
    def cell(result: Result, fused: Result) -> str:
        return "failed" if result.mask is None else f"{result.liver_ml:.0f} mL, {evaluate(result, fused).dice:.2f}"

    rows = []
    for path in [
        data / "unlabelled" / "hcctace_008" / "portal.nii.gz",
        *sorted(data.glob("unlabelled/*/arterial.nii.gz")),
    ]:
        scan = read(path)
        fused, *others = (segment(scan, method=method) for method in METHODS)
        kind = "arterial" if "arterial" in path.name else "ascites"
        rows.append(
            [
                f"{path.parent.name}, {kind}",
                f"{fused.liver_ml:.0f} mL, {fused.status}",
                *(cell(other, fused) for other in others),
            ]
        )
    return markdown(["scan", "`fused`", "`texture`, Dice with `fused`", "`anatomy`, Dice with `fused`"], rows)


def run(data: Path, output: Path) -> str:
    cases = unseen(data)
    slices, sweeps = zip(*map(_texture_walks, cases))
    with_image, plain = np.mean(slices, axis=0)
    tables = {
        "whole": _whole(cases, len(held_out(data))),
        "slice": markdown(
            ["`texture` on the largest slice", "Dice", "the paper"],
            [[f"alpha = {texture.ALPHA}", f"{with_image:.3f}", 0.952], ["alpha = 0", f"{plain:.3f}", 0.934]],
        ),
        "hard": _hard_scans(data),
    }
    page = ROOT / "docs" / "methods.md"
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\g<2>", text, count=1, flags=re.DOTALL)
    page.write_text(text, encoding="utf-8")
    (ROOT / "docs" / "images" / "beta-sweep.svg").write_text(_plot(np.mean(sweeps, axis=0)), encoding="utf-8")
    return "\n".join(tables.values())

"""The three methods side by side. It rewrites the figures of docs/methods.md and the plot of the beta sweep."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from LiverRandomWalkLib import Result, evaluate, read, segment
from LiverRandomWalkLib.core.options import METHODS
from training.scans import LEFT_OUT

from .lesions import candidates
from .paper_stages import BETAS, anatomy_stages, edge_tumours, texture_stages
from .scans import ROOT, Labelled, dice, held_out, markdown, unseen

_CURVES = {
    "VOE, %": "#1f62c4",
    "absolute RVD, %": "#c42f1f",
    "ASD, mm": "#2e8b3d",
    "RMSE, mm": "#7d3fb0",
    "MSD, cm": "#1c9aa8",
}


def _whole(cases: list[Labelled], split: int) -> tuple[str, str]:
    """Each method's means, and its Dice and status on each scan."""
    rows, cells = [], []
    for method in METHODS:
        scores, lesions, statuses = [], [], []
        for case in cases:
            result = segment(case.scan, method=method, lesions=True)
            scores.append(0.0 if result.mask is None else dice(result.mask.voxels, case.labels.voxels))
            lesions.append(candidates(result, case)[0])
            statuses.append(result.status)
        figures = np.mean(scores[:split]), np.mean(scores[split:]), np.mean(scores), min(scores)
        lesion_dice = np.mean([score for score in lesions if score is not None])
        rows.append([f"`{method}`", *(f"{value:.3f}" for value in figures), f"{lesion_dice:.2f}"])
        cells += [] if method == "fused" else [[f"{score:.3f}" for score in scores], statuses]
    header = ["method", "Dice, validation", "test", "all", "lowest", "lesion Dice"]
    by_scan = markdown(
        ["scan", "`texture`", "status", "`anatomy`", "status"], zip((case.name for case in cases), *cells)
    )
    return markdown(header, rows), by_scan


def _plot(errors: np.ndarray) -> str:
    top = 5 * np.ceil(errors.max() / 5)
    xs = np.linspace(60, 435, len(BETAS))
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
    def cells(result: Result, fused: Result) -> tuple[str, str]:
        return "" if result.mask is None else f"{evaluate(result, fused).dice:.2f}", result.status

    rows = []
    for path in (path for patient in LEFT_OUT for path in sorted((data / "unlabelled" / patient).iterdir())):
        scan = read(path)
        fused, texture, anatomy = (segment(scan, method=method) for method in METHODS)
        rows.append([f"{path.parent.name}, {path.name.split('.')[0]}", *cells(texture, fused), *cells(anatomy, fused)])
    return markdown(["scan", "`texture`, Dice with `fused`", "status", "`anatomy`, Dice with `fused`", "status"], rows)


def run(data: Path, output: Path) -> str:
    cases = unseen(data)
    split = len(held_out(data))
    stages, errors = texture_stages(data, cases, output)
    stages |= anatomy_stages(cases)
    rows = (
        [name, *(f"{np.mean(some):.3f}" for some in (scores[:split], scores[split:], scores))]
        for name, scores in stages.items()
    )
    tables = dict(zip(("whole", "scans"), _whole(cases, split)))
    tables["stages"] = markdown(["", "Dice, validation", "test", "all"], rows)
    tables["tumours"], tables["hard"] = edge_tumours(cases[:split]), _hard_scans(data)
    page = ROOT / "docs" / "methods.md"
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\g<2>", text, count=1, flags=re.DOTALL)
    page.write_text(text, encoding="utf-8")
    (ROOT / "docs" / "images" / "beta-sweep.svg").write_text(_plot(errors), encoding="utf-8")
    return "\n".join(tables.values())

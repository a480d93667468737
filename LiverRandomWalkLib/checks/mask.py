"""The one check of a mask, wherever it came from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.patch import Patch
from ..core.result import Finding
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER, SEGMENTS
from ..core.volume import Volume
from ..imaging.morphology import erode
from ..imaging.resample import mask_on
from ..landmarks.overview import Landmarks, Overview
from .evidence import against_net
from .scan import cut_offs, missing_slices, outside_the_view, thick_slices

PLAUSIBLE_ML = (700.0, 3500.0)
_BODY_WIDTH_MM = (200.0, 560.0)
#: No more than this share of a liver lies so far beyond the ribs, or so far above the dome.
_STRAY_SHARE, _BEYOND_RIBS_MM, _ABOVE_DOME_MM = 0.03, 20.0, 40.0
#: No more than this share of a liver's interior is darker than the fattiest liver.
_FAT_SHARE, _FAT_HU = 0.01, -50.0
_MOST_LESION_SHARE = 0.6
_RIGHT_SHARE = (0.4, 0.82)


class Checked(NamedTuple):
    findings: list[Finding]
    cut_off: bool


def check(scan: Volume, masks: Segmentation, overview: Overview | None = None, with_net: bool = True) -> Checked:
    """Every reason to doubt these masks of a scan in Hounsfield units. Give the scan's `overview` if it is at hand."""
    overview, liver = overview or Overview(scan), masks[LIVER]
    landmarks, coarse = overview.landmarks, mask_on(liver, overview.landmarks.grid)
    cuts = [*cut_offs(scan, liver), *outside_the_view(coarse, landmarks)]
    findings = [*map(Finding, scan.doubts), *missing_slices(scan, liver), *thick_slices(scan), *cuts]
    findings += _size(masks, bool(cuts), landmarks)
    findings += [] if cuts else _proportions(masks)
    if coarse.voxels.size:
        findings += [*_dome(coarse, landmarks), *_position(coarse, landmarks), *_contents(coarse, landmarks)]
        findings += against_net(coarse, overview) if with_net else []
    return Checked(findings, bool(cuts))


def _size(masks: Segmentation, cut_off: bool, landmarks: Landmarks) -> Iterator[Finding]:
    liver_ml, (low, high) = masks[LIVER].volume_ml, PLAUSIBLE_ML
    if liver_ml > high or (liver_ml < low and not cut_off):
        yield Finding(f"{liver_ml:.0f} mL is an unusual size for an adult liver ({low:.0f} to {high:.0f}). Check it.")
    width_mm = landmarks.body.any(axis=1).sum(axis=1).max() * landmarks.grid.spacing_mm[2]
    if not cut_off and not _BODY_WIDTH_MM[0] < width_mm < _BODY_WIDTH_MM[1]:
        yield Finding(f"The body is {width_mm:.0f} mm wide, which is unusual in an adult. Check the voxel spacing.")
    if LESIONS in masks and masks[LESIONS].volume_ml > _MOST_LESION_SHARE * liver_ml:
        yield Finding("Most of the liver counts as lesion. If the labels are swapped, use the label options.")


def _proportions(masks: Segmentation) -> Iterator[Finding]:
    volumes_ml = [masks[segment].volume_ml if segment in masks else 0 for segment in SEGMENTS]
    if sum(volumes_ml) < 0.99 * masks[LIVER].volume_ml:
        return
    absent = [segment.name for segment in SEGMENTS if segment not in masks]
    if absent:
        yield Finding(f"The liver has no {', no '.join(absent)}. Check the borders, unless it was resected.")
    right_share = sum(volumes_ml[4:]) / sum(volumes_ml)
    if not _RIGHT_SHARE[0] < right_share < _RIGHT_SHARE[1]:
        yield Finding(
            f"The right liver is {100 * right_share:.0f} % of the whole, which is unusual. Check the borders."
        )


def _dome(liver: Patch, landmarks: Landmarks) -> Iterator[Finding]:
    slices = liver.box[0]
    if landmarks.dome is None or slices.stop == landmarks.grid.shape[0]:
        top = liver.on((slice(slices.stop - 2, slices.stop), *liver.box[1:]))
        yield Finding("No right lung is in view above the liver, so check the dome of the outline.", top.middle())


def _position(liver: Patch, landmarks: Landmarks) -> Iterator[Finding]:
    strays = {"outside the rib cage": landmarks.cage_depth_mm[liver.box] < -_BEYOND_RIBS_MM}
    if landmarks.dome is not None:
        slices_above = np.arange(liver.box[0].start, liver.box[0].stop) - landmarks.dome.index[0]
        limit = round(_ABOVE_DOME_MM / landmarks.grid.spacing_mm[0])
        strays["well above the dome"] = slices_above[:, None, None] >= limit
    for where, region in strays.items():
        stray = liver.like(liver.voxels & region)
        if stray.volume_ml > _STRAY_SHARE * liver.volume_ml:
            yield Finding(f"{stray.volume_ml:.0f} mL of the result lies {where}. Check it for a leak.", stray.middle())


def _contents(liver: Patch, landmarks: Landmarks) -> Iterator[Finding]:
    fat = liver.like(erode(liver.voxels) & (landmarks.hu[liver.box] < _FAT_HU))
    if fat.volume_ml > _FAT_SHARE * liver.volume_ml:
        text = f"The mask covers {fat.volume_ml:.0f} mL of air or fat. Check that it belongs to this scan and phase."
        yield Finding(text, fat.middle())

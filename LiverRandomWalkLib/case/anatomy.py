"""The structures beyond the liver. Each is found when it is first asked for."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ..core.border import Points
from ..core.errors import NoLiverError
from ..core.patch import Patch
from ..core.prediction import WORKING_SPACING_MM, Prediction
from ..core.result import Result
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER, SEGMENTS, SPLEEN, VENA_CAVA, Structure
from ..editing.edits import Edits, strokes_of
from ..editing.veins import BRUSHES, VeinEditor
from ..imaging.resample import resample
from ..landmarks.overview import Overview
from ..methods.masks import mask_prediction
from ..structures.lesions import tumour_cores, without_veins
from ..structures.organs import Organs, walked
from ..structures.segments import Divider, Estimate, borders_of, estimate
from ..structures.veins import TREES, Veins, drawn_veins, find_veins, parenchyma_hu

#: The points that each border must pass through, by its key.
Pins = Mapping[str, Points]
#: After an edit that changes the liver's volume by more than this, the borders are placed anew.
_LARGE_EDIT = 0.05


class Anatomy:
    """`liver` is the mask before any edit. What `start` holds is kept instead of being found again."""

    def __init__(self, overview: Overview, prediction: Prediction, liver: Patch, start: Result | None) -> None:
        self.overview, self.prediction, self.liver, self.start = overview, prediction, liver, start
        self.given = start.segmentation if start else {}
        self._organs: dict[Structure, Patch | None] = {}
        self._divider: Divider | None = None
        self._veins: dict[bool, Veins] = {}
        self._editors: dict[bool, VeinEditor] = {}

    def organ(self, structure: Structure) -> Patch | None:
        """The probability of the spleen or the vena cava on the prediction's grid; None if it is not there."""
        if structure not in self._organs:
            logit = {SPLEEN: self._found.spleen, VENA_CAVA: self._found.vena_cava}[structure]
            self._organs[structure] = logit and walked(self.overview.scan, logit, self.prediction.image.grid)
        return self._organs[structure]

    def trees(self, edits: Edits, is_wanted: bool) -> tuple[dict[Structure, Patch], tuple[str, ...]]:
        """The portal and hepatic veins after the edits, and why any was not drawn."""
        is_given = any(tree in self.given for tree in TREES)
        if not (is_wanted or is_given or any(tree in edits for tree in TREES)):
            return {}, ()
        look = is_wanted and not is_given
        if look not in self._editors:
            self._editors[look] = VeinEditor(self.veins(look), self.liver.grid)
        editor, own = self._editors[look], {brush: edits[brush] for brush in BRUSHES if brush in edits}
        trees = editor.masks(strokes_of(own, self.liver.grid, editor.veins.contrast.grid))
        reasons = [reason for tree, reason in editor.veins.omissions.items() if tree not in edits]
        return trees, tuple(dict.fromkeys(reasons))

    def prepare_segments(self, pins: Pins) -> None:
        """Divide the unedited liver, which leaves little to do for `segments`."""
        if self._divider is None and self.liver.voxels.size:
            self.segments(self.liver, pins)

    def segments(self, liver: Patch, pins: Pins) -> tuple[dict[Structure, Patch], Estimate]:
        """The segments of the edited liver, and their borders."""
        drawn = {segment: self.given[segment] for segment in SEGMENTS if segment in self.given}
        is_reshaped = not drawn and abs(self.liver.volume_ml / liver.volume_ml - 1) > _LARGE_EDIT
        unpinned = estimate(liver) if is_reshaped else self._estimate
        borders = tuple(border.pinned(pins.get(border.key, border.pins)) for border in unpinned.borders)
        if self._divider is None or self._divider.borders != borders:
            self._divider = Divider(borders)
        masks = self._divider.segments(liver, drawn if borders == unpinned.borders else None)
        return masks, Estimate(borders, unpinned.is_whole)

    @cached_property
    def _estimate(self) -> Estimate:
        if self.start is None or not any(segment in self.given for segment in SEGMENTS):
            return estimate(self.liver)
        return Estimate(self.start.borders or borders_of(self.given, self.liver), True)

    @cached_property
    def _found(self) -> Organs:
        try:
            return self.overview.organs
        except NoLiverError:
            return Organs(None, None, None)

    def veins(self, look: bool) -> Veins:
        """The trees before any stroke: those that the net finds if it is to `look`, or else those that were given."""
        if look not in self._veins:
            self._veins[look] = self._found_or_given_veins(look)
        return self._veins[look]

    def _found_or_given_veins(self, look: bool) -> Veins:
        scan, prediction = self.overview.scan, self.prediction
        if self.start is not None or not np.allclose(prediction.image.grid.spacing_mm, WORKING_SPACING_MM):
            prediction = mask_prediction(scan, Segmentation({LIVER: self.liver}))
        image, liver = prediction.image, prediction.probabilities[LIVER]
        cava = _chance_on(self.given.get(VENA_CAVA) or (self.organ(VENA_CAVA) if look else None), image)
        if not look:
            return drawn_veins(image, liver, cava, {tree: self.given[tree] for tree in TREES if tree in self.given})
        tumours = tumour_cores(_chance_on(self.given.get(LESIONS) or self._any_lesions, image), image.grid.voxel_ml)
        return find_veins(image, liver, cava, tumours, float(scan.grid.spacing_mm.max()), self._found.aorta_hu)

    @cached_property
    def lesions(self) -> Patch | None:
        """The probability of the method's candidates; None if it finds none of its own."""
        image, liver = self.prediction.image, self.prediction.probabilities[LIVER]

        def veins() -> np.ndarray:
            parts = (*self.veins(look=True).trees.values(), self.organ(VENA_CAVA))
            return np.maximum.reduce([_chance_on(part, image) for part in parts]) > 0.5

        found = self._any_lesions
        return found and without_veins(found, image.voxels, parenchyma_hu(image.voxels, liver), veins)

    @cached_property
    def _any_lesions(self) -> Patch | None:
        return self.prediction.find_lesions and self.prediction.image.like(self.prediction.find_lesions())


def _chance_on(found: Patch | None, image: Patch) -> np.ndarray:
    """A probability or a mask, where the image lies."""
    if found is None or not found.voxels.size:
        return np.zeros_like(image.voxels)
    if found.grid.matches(image.grid):
        return found.on(image.box).voxels
    return resample(found.volume, image.volume.grid).voxels

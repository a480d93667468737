"""Seeds for one slice from the liver in the slice before (Moghbel et al., "Seed implementation")."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ...imaging.morphology import dilate
from ...walker.solve import INSIDE, OUTSIDE

#: Half for the liver, and half for the rest.
MOST_SEEDS = 1200
#: The walker decides from this far inside the last outline to this far outside it.
INSET_MM, GROWTH_MM = 3.0, 12.0
#: What lay about twice this deep in the last outline is a lesion or a vessel, however unlike the liver it is.
_ENCLOSED_MM = 5.0
_LEFT_OUT = -1


def settled_regions(
    previous: np.ndarray, like: np.ndarray, unlike: np.ndarray, spacing_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where this slice is taken to be liver, and where background. A band is left between them."""

    def blurred(sigma_mm: float) -> np.ndarray:
        return ndimage.gaussian_filter(previous.astype(np.float32), sigma_mm / spacing_mm, truncate=3)

    # One sigma inside a straight edge the blurred mask is 0.84, and two sigmas outside it is 0.025.
    liver = (blurred(INSET_MM) > 0.84) & like
    return liver, ((blurred(GROWTH_MM / 2) < 0.025) | (unlike & (blurred(_ENCLOSED_MM) < 0.95))) & ~liver


def seeds_around_band(liver: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The seeds line the band, where alone they have a say. The rest of both regions is left out of the graph."""
    seeds = np.where(liver | background, _LEFT_OUT, 0).astype(np.int8)
    beside_band = dilate(seeds == 0)
    for label, region in ((INSIDE, liver), (OUTSIDE, background)):
        pixels = np.flatnonzero(region & beside_band)
        evenly = np.linspace(0, len(pixels) - 1, min(len(pixels), MOST_SEEDS // 2)).astype(int)
        seeds.ravel()[pixels[evenly]] = label
    return seeds

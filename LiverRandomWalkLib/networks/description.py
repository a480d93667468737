"""What a model file says of itself, so that no change of the code can make it be misread."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class NetDescription:
    """A U-Net: the channels of each level, the names of its inputs and outputs, and the grid that it runs on."""

    widths: tuple[int, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    spacing_mm: float
    window_hu: tuple[float, float] = (-160.0, 240.0)  # many training scans hold no true values beyond it
    runs_in_region: bool = False  # whether it may see only the region that it is asked about


@dataclass(frozen=True)
class StageLimits:
    """The shares of the liver's volume beyond which a result is for review. They are set for each model."""

    uncertain: float
    disputed: float


@dataclass(frozen=True)
class FusedDescription:
    net: NetDescription
    features: tuple[tuple[str, float, float], ...]  # of any trees, in order, each with the range that fills a byte
    limits: StageLimits
    fine: NetDescription | None = None  # the second net, which takes the place of the trees from format 3

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> FusedDescription:
        """The description in a model's record. Format 1 has none, and is always of one design."""
        if record["format"] == 1:
            return FORMAT_1
        stored = record["description"]
        fine = NetDescription(**stored["fine"]) if stored.get("fine") else None
        return cls(NetDescription(**stored["net"]), tuple(stored["features"]), StageLimits(**stored["limits"]), fine)


#: Never change this: files of format 1 rely on it.
FORMAT_1 = FusedDescription(
    NetDescription((32, 48, 64, 80), ("hu",), ("liver", "lesions", "mirrored z", "mirrored y", "mirrored x"), 3.0),
    (
        *(("net liver", -8, 8), ("net lesion", -10, 6), ("net slope", 0, 4), ("net depth", -10, 10)),
        *(("normal z", -1, 1), ("normal y", -1, 1), ("normal x", -1, 1), ("intensity", -160, 240)),
        *(("relative", -160, 95), ("relative soft", -160, 95), ("relative softer", -160, 95)),
        *(("relative in spreads", -8, 8), ("ridge", -40, 40), ("broad ridge", -40, 40)),
        *(("edge", 0, 50), ("edge inwards", -30, 50), ("texture", 0, 40)),
        *(("against nearby liver", -100, 60), ("soft against nearby liver", -100, 60)),
        *(("against the outside", -100, 155), ("contrast to the outside", -100, 255)),
        *(("share of that contrast", -1, 2), ("contrast to the lesion", -100, 155)),
        ("share of lesion contrast", -1, 2),
        *(("net within 4", 0, 1), ("net within 10", 0, 1), ("net lesion within 5", 0, 1)),
    ),
    StageLimits(uncertain=0.088, disputed=0.045),
)

"""The choices that a user has when segmenting."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .errors import InputError
from .formats import PathLike

#: Each name is also a module in `methods`.
METHODS = {
    "fused": "context net, boosted trees and walker; the most accurate",
    "texture": "Zheng et al. 2016: texture features, AdaBoost of SVMs, walker",
    "anatomy": "Moghbel et al. 2016: dome, rib cage and a walker from slice to slice; no training",
}
#: Ways to name the side of a resection that stays.
SIDES = ("front", "behind", "left", "right")


@dataclass(frozen=True)
class Options:
    """`alpha` and `beta` are the weights of the papers' walkers; None gives the method's own value."""

    method: str = "fused"
    lesions: bool = False
    model: PathLike | None = None
    alpha: float | None = None
    beta: float | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method '{self.method}'. Choose one of: {', '.join(METHODS)}.")
        if self.alpha is not None and (self.method != "texture" or not 0 <= self.alpha <= 1):
            raise InputError("Alpha belongs to the method 'texture', and lies between 0 and 1.")
        if self.beta is not None and (self.method == "fused" or not 0 <= self.beta < math.inf):
            raise InputError("Beta belongs to the methods 'texture' and 'anatomy', and is 0 or more.")
        if self.model is not None and self.method == "anatomy":
            raise InputError("The method 'anatomy' takes no model.")

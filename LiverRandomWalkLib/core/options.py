"""The choices that a user has. Nothing heavy is imported, so the command line can check them at once."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from .errors import InputError
from .formats import PathLike
from .structures import GROUPS


@dataclass(frozen=True)
class Method:
    """All that the command line, the panel, batches and training know of a method."""

    description: str
    options: tuple[str, ...]  # the fields of `Options` that it takes, beyond those that all do
    training_needs: tuple[str, ...] = ()  # the packages that training it needs, if it is trained
    uses_net: bool = False  # whether its model is also the one that its masks are checked against


#: Each name is also a package in `methods`, with a `recipe`, and if it is trained a module in `training`.
METHODS = {
    "fused": Method("two small nets and the walker; the most accurate", ("model",), ("torch", "threadpoolctl"), True),
    "texture": Method("Zheng et al. 2016: texture, boosted SVMs, walker", ("model", "alpha", "beta"), ("sklearn",)),
    "anatomy": Method("Moghbel et al. 2016: dome, rib cage and a walker from slice to slice; no training", ("beta",)),
}
METHOD_OPTIONS = ("model", "alpha", "beta")


def groups_of(structures: str | Iterable[str] | None, lesions: bool = False) -> tuple[str, ...]:
    """The names of `GROUPS` in a list, or in a text with commas between. "all" stands for every one."""
    text = structures if isinstance(structures, str) else ",".join(structures or ())
    names = set(text.lower().replace(",", " ").split()) - {"liver"}
    if unknown := names - {"all", *GROUPS}:
        raise InputError(f"There is no structure '{min(unknown)}'. Choose all, or some of: {', '.join(GROUPS)}.")
    return tuple(group for group in GROUPS if names & {group, "all"} or (lesions and group == "lesions"))


@dataclass(frozen=True)
class Options:
    """`alpha` and `beta` are the weights of the papers' walkers; None gives the method's own value."""

    method: str = "fused"
    lesions: bool = False
    model: PathLike | None = None
    alpha: float | None = None
    beta: float | None = None
    structures: tuple[str, ...] = ()  # given in any form that `groups_of` takes; `lesions` adds to them

    @property
    def liver_alone(self) -> Options:
        return replace(self, lesions=False, structures=())

    def __post_init__(self) -> None:
        object.__setattr__(self, "structures", groups_of(self.structures, self.lesions))
        object.__setattr__(self, "lesions", "lesions" in self.structures)
        if self.method not in METHODS:
            raise InputError(f"There is no method '{self.method}'. Choose one of: {', '.join(METHODS)}.")
        for name in METHOD_OPTIONS:
            if getattr(self, name) is not None and name not in METHODS[self.method].options:
                raise InputError(f"The method '{self.method}' takes no {name}.")
        if not (0 <= (self.alpha or 0) <= 1 and 0 <= (self.beta or 0) < math.inf):
            raise InputError("Alpha lies between 0 and 1, and beta is 0 or more.")


@dataclass(frozen=True)
class TrainingSettings:
    seed: int = 0
    steps: int = 12000  # of the first net; the second takes 2.8 times as many
    start: PathLike | None = None  # a model whose nets are trained on

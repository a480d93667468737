"""The words of a plan. Nothing heavy is imported, so the command line can check them at once."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Union

from .errors import InputError


class Operation(NamedTuple):
    name: str
    segments: tuple[int, ...]


class LiverKind(NamedTuple):
    name: str
    minimum_percent: float  # the usual smallest remnant; centres differ


#: In the Brisbane 2000 terms. The caudate lobe stays unless it is named.
OPERATIONS = {
    "right-hepatectomy": Operation("Right hepatectomy", (5, 6, 7, 8)),
    "left-hepatectomy": Operation("Left hepatectomy", (2, 3, 4)),
    "extended-right-hepatectomy": Operation("Extended right hepatectomy", (4, 5, 6, 7, 8)),
    "extended-left-hepatectomy": Operation("Extended left hepatectomy", (2, 3, 4, 5, 8)),
    "right-posterior-sectionectomy": Operation("Right posterior sectionectomy", (6, 7)),
    "left-lateral-sectionectomy": Operation("Left lateral sectionectomy", (2, 3)),
}
LIVERS = {
    "normal": LiverKind("normal liver", 20),
    "chemotherapy": LiverKind("liver after chemotherapy", 30),
    "cirrhosis": LiverKind("fibrotic or cirrhotic liver", 40),
    "donor": LiverKind("living donor", 30),
}
#: Ways to name the side of the planes that stays.
SIDES = ("front", "behind", "left", "right")
ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII")
USUAL_MARGIN_MM, WIDEST_MARGIN_MM = 10.0, 50.0
Wedges = Union[str, Mapping[int, float], Iterable[Union[str, Iterable[float]]]]


def segments_of(remove: str | Iterable[int | str]) -> tuple[int, ...]:
    """The segments of operations, numbers, Roman numerals and ranges, in a list or with commas between."""
    text, segments = remove if isinstance(remove, str) else ",".join(map(str, remove)), set[int]()
    numbers = {name: n for n, roman in enumerate(ROMAN, 1) for name in (str(n), roman.lower())}
    names = {frozenset(key.split("-")): operation for key, operation in OPERATIONS.items()}
    for item in filter(None, map(str.strip, re.split(r"[,;+]", text.lower()))):
        words = re.split(r"[\s_-]+", item)
        if frozenset(words) in names:
            segments.update(names[frozenset(words)].segments)
        elif set(words) <= set(numbers):
            own = [numbers[word] for word in words]
            segments.update(range(min(own), max(own) + 1) if "-" in item else own)
        else:
            raise InputError(
                f"'{item}' is no segment (1 to 8) and no operation. Choose among: {', '.join(OPERATIONS)}."
            )
    return tuple(sorted(segments))


def wedges_of(wedges: Wedges) -> tuple[tuple[int, float], ...]:
    """Each lesion's number and its margin in mm, from a mapping, from pairs, or from texts such as "2:10"."""
    margins = {}
    for wedge in [wedges] if isinstance(wedges, str) else wedges.items() if isinstance(wedges, Mapping) else wedges:
        text = wedge if isinstance(wedge, str) else ":".join(map(str, wedge))
        found = re.fullmatch(r"(\d+)(?::(\d+(?:[.,]\d+)?)(?:mm)?)?", text.replace(" ", ""))
        margin_mm = float(found[2].replace(",", ".")) if found and found[2] else USUAL_MARGIN_MM
        if found is None or margin_mm > WIDEST_MARGIN_MM:
            raise InputError(
                f"A wedge is a lesion's number and a margin of up to {WIDEST_MARGIN_MM:.0f} mm, as in 2:10."
            )
        margins[int(found[1])] = margin_mm
    return tuple(sorted(margins.items()))

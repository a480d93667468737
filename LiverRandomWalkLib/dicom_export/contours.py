"""Closed outlines of a 2D mask."""

from __future__ import annotations

import numpy as np

_HEADINGS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # each is a right turn from the last


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Row and column polygons through the middle of each pixel edge on the boundary.

    Holes get outlines of their own, so the even-odd rule at pixel centres gives back the mask.
    """
    padded = np.pad(mask, 1)
    outwards = np.roll(_HEADINGS, 1, axis=0)
    edges = np.array([padded & ~np.roll(padded, tuple(-out), axis=(0, 1)) for out in outwards])
    found = np.argwhere(edges)
    heading, pixel = found[:, 0], found[:, 1:]
    ahead = pixel + _HEADINGS[heading]
    corner = ahead + outwards[heading]
    goes_on = padded[tuple(ahead.T)]
    turns_left = goes_on & padded[tuple(corner.T)]
    next_heading = np.select([turns_left, goes_on], [heading - 1, heading], heading + 1) % 4
    next_pixel = np.select([turns_left[:, None], goes_on[:, None]], [corner, ahead], pixel)
    following = np.searchsorted(
        np.flatnonzero(edges), np.ravel_multi_index((next_heading, *next_pixel.T), edges.shape)
    ).tolist()
    points = pixel - 1 + outwards[heading] / 2
    polygons = []
    for edge in range(len(following)):
        ring = []
        while following[edge] >= 0:
            ring.append(edge)
            following[edge], edge = -1, following[edge]
        if ring:
            steps = np.roll(points[ring], -1, axis=0) - points[ring]
            polygons.append(points[ring][(steps != np.roll(steps, 1, axis=0)).any(axis=1)])
    return polygons

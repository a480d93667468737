"""Between 2D masks and closed contours."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_HEADINGS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # each is a right turn from the last
_OUTWARDS = np.roll(_HEADINGS, 1, axis=0)
_TOP, _BOTTOM = 0, 2  # the headings along these edges of a pixel


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Row and column polygons through the middle of each pixel edge on the boundary.

    A hole is joined to the outline around it by a channel of no width, the keyhole of PS3.3 C.8.8.6.3.
    So the union of the polygons is the mask, as is their exclusive or.
    """
    padded = np.pad(mask, 1)
    is_edge = np.array([padded & ~np.roll(padded, tuple(-out), axis=(0, 1)) for out in _OUTWARDS])
    edges = np.argwhere(is_edge)
    heading, pixel = edges[:, 0], edges[:, 1:]

    def numbered(headings: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        return np.searchsorted(flat_edges, np.ravel_multi_index((headings, *pixels.T), is_edge.shape))

    flat_edges = np.flatnonzero(is_edge)
    ahead = pixel + _HEADINGS[heading]
    corner = ahead + _OUTWARDS[heading]
    goes_on = padded[tuple(ahead.T)]
    turns_left = goes_on & padded[tuple(corner.T)]
    next_heading = np.select([turns_left, goes_on], [heading - 1, heading], heading + 1) % 4
    next_pixel = np.select([turns_left[:, None], goes_on[:, None]], [corner, ahead], pixel)
    following = numbered(next_heading, next_pixel).tolist()
    points = list(pixel - 1 + _OUTWARDS[heading] / 2)

    for ring in _rings(following):
        highest = ring[np.argmin([points[edge][0] for edge in ring])]
        if heading[highest] == _BOTTOM:  # the mask lies above it, so this is a hole
            row, column = pixel[highest]
            top_row = np.flatnonzero(~padded[:row, column])[-1] + 1
            above = int(numbered(np.array([_TOP]), np.array([[top_row, column]]))[0])
            # Go down the channel, round the hole and up again: each end is passed twice.
            points += [points[highest], points[above]]
            following += [following[highest], following[above]]
            following[above], following[highest] = len(points) - 2, len(points) - 1
    return [_corners(np.array([points[edge] for edge in ring])) for ring in _rings(following)]


def filled(polygons: Sequence[np.ndarray], shape: Sequence[int]) -> np.ndarray:
    """The pixels whose centres lie inside an odd number of the polygons, which suits keyholes and nested holes."""
    starts, ends = np.vstack(polygons), np.vstack([np.roll(polygon, -1, axis=0) for polygon in polygons])
    low, high = np.ceil(np.sort([starts[:, 0], ends[:, 0]], axis=0)).clip(0, shape[0]).astype(int)
    side = np.repeat(np.arange(len(starts)), high - low)  # a side for each row that it crosses
    rows = np.arange(len(side)) - np.repeat(np.cumsum(high - low) - high, high - low)
    start, run = starts[side], ends[side] - starts[side]
    columns = np.ceil((start[:, 1] + (rows - start[:, 0]) * run[:, 1] / run[:, 0]).round(6)).clip(0, shape[1])
    crossings = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(crossings, (rows, columns.astype(int)), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]


def _rings(following: list[int]) -> list[list[int]]:
    seen, rings = set(), []
    for edge in range(len(following)):
        ring = []
        while edge not in seen:
            seen.add(edge)
            ring.append(edge)
            edge = following[edge]
        if ring:
            rings.append(ring)
    return rings


def _corners(points: np.ndarray) -> np.ndarray:
    steps = np.roll(points, -1, axis=0) - points
    return points[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]

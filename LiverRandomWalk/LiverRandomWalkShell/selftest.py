"""The test behind "Reload and Test". It needs no download."""

from __future__ import annotations

import unittest
from contextlib import closing
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.phantom import SPLEEN, make_phantom

from .logic.logic import LiverRandomWalkLogic
from .scene.views import addScan


def addSegment(node: Any, name: str, mask: np.ndarray, volume: Any) -> str:
    segmentId = node.GetSegmentation().AddEmptySegment(name, name)
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.astype(np.uint8), node, segmentId, volume)
    return segmentId


def segmentEditAndCompare(test: unittest.TestCase) -> None:
    slicer.mrmlScene.Clear(0)
    with closing(LiverRandomWalkLogic()) as logic:
        _steps(test, logic)


def _steps(test: unittest.TestCase, logic: LiverRandomWalkLogic) -> None:
    phantom = make_phantom()
    grid = phantom.scan.grid
    volume = addScan(phantom.scan, "Phantom")
    truth = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Truth")
    truth.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    addSegment(truth, "Liver", phantom.labels.voxels > 0, volume)

    test.assertIsNotNone(logic.segment(volume))
    before = logic.compare(truth)
    test.assertGreater(before.dice, 0.93)

    dab = np.zeros(grid.shape, bool)
    dab[grid.box_around(np.array(SPLEEN) + [[-4], [4]])] = True
    addSegment(logic.seedsNode, "Spleen", dab, volume)
    result = logic.update()
    spleenId = result.GetSegmentation().GetSegmentIdBySegmentName("Spleen")
    test.assertGreater(grid.volume_ml(slicer.util.arrayFromSegmentBinaryLabelmap(result, spleenId, volume)), 100)
    test.assertGreater(logic.compare().dice, 0.99)

    logic.resetSeeds()
    test.assertEqual(logic.compare(truth).dice, before.dice)

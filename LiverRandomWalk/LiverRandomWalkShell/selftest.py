"""The test behind "Reload and Test". It needs no download."""

from __future__ import annotations

import unittest
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.core.labels import is_liver
from LiverRandomWalkLib.phantom.abdomen import SPLEEN, make_phantom

from .logic.facade import Logic
from .scene.frames import RAS_TO_LPS, SWAP


def addSegment(node: Any, name: str, mask: np.ndarray, volume: Any) -> str:
    segmentId = node.GetSegmentation().AddEmptySegment(name, name)
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.astype(np.uint8), node, segmentId, volume)
    return segmentId


def segmentEditAndCompare(test: unittest.TestCase, logic: Logic) -> None:
    slicer.mrmlScene.Clear(0)
    phantom = make_phantom()
    grid = phantom.scan.grid
    volume = slicer.util.addVolumeFromArray(phantom.scan.voxels, RAS_TO_LPS @ grid.affine @ SWAP, "Phantom")
    truth = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Truth")
    truth.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    addSegment(truth, "Liver", is_liver(phantom.labels.voxels), volume)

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

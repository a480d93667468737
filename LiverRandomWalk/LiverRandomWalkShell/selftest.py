"""The test behind "Reload and Test". It needs no download."""

from __future__ import annotations

import unittest
from contextlib import closing
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.core.structures import HEPATIC_VEINS, PORTAL_VEIN, SEGMENTS, SPLEEN
from LiverRandomWalkLib.phantom import make_phantom

from .logic.logic import LiverRandomWalkLogic
from .scene.views import addScan

_KIDNEY = (82.0, 48.0, -68.0)


def addSegment(node: Any, name: str, mask: np.ndarray, volume: Any) -> str:
    segmentId = node.GetSegmentation().AddEmptySegment(name, name)
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.astype(np.uint8), node, segmentId, volume)
    return segmentId


def segmentEditAndCompare(test: unittest.TestCase) -> None:
    slicer.mrmlScene.Clear(0)
    with closing(LiverRandomWalkLogic()) as logic:
        logic.configure(structures="all")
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

    for structure, least in ((SPLEEN, 0.85), (PORTAL_VEIN, 0.5), (HEPATIC_VEINS, 0.5), (SEGMENTS[7], 0.4)):
        found = slicer.util.arrayFromSegmentBinaryLabelmap(logic.resultNode, structure.segment_id, volume) > 0
        true = phantom.structures[structure].on(grid.box).voxels
        test.assertGreater(2 * np.sum(found & true) / (found.sum() + true.sum()), least, structure.name)
    rightMl = logic.volumetry().parts["right_liver"]["ml"]  # type: ignore[index]
    logic.pinBorder("right_left", [(-20, -60, 20)])
    test.assertGreater(logic.volumetry().parts["right_liver"]["ml"], rightMl + 50)  # type: ignore[index]

    logic.configure(remove="right-hepatectomy")
    test.assertEqual([lesion.fate for lesion in logic.resection().lesions], ["removed"])
    test.assertAlmostEqual(logic.resection().resected_ml, logic.volumetry().parts["right_liver"]["ml"], delta=1)  # type: ignore[index]

    dab = np.zeros(grid.shape, bool)
    dab[grid.box_around(np.array(_KIDNEY) + [[-4], [4]])] = True
    addSegment(logic.seedsNode, "Kidney", dab, volume)
    result = logic.update()
    kidneyId = result.GetSegmentation().GetSegmentIdBySegmentName("Kidney")
    test.assertGreater(grid.volume_ml(slicer.util.arrayFromSegmentBinaryLabelmap(result, kidneyId, volume)), 10)
    test.assertGreater(logic.compare().dice, 0.99)

    logic.resetSeeds()
    test.assertEqual(logic.compare(truth).dice, before.dice)

"""The classes that Slicer looks for. The work is in LiverRandomWalkShell and LiverRandomWalkLib."""

from __future__ import annotations

import os
import sys
from typing import Any

import qt
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# Installed, the library lies beside this file; in a checkout, one folder up.
_HERE = os.path.dirname(os.path.abspath(__file__))
ROOT = _HERE if os.path.isdir(os.path.join(_HERE, "LiverRandomWalkLib")) else os.path.dirname(_HERE)
if ROOT not in sys.path:
    sys.path.append(ROOT)

from LiverRandomWalkShell.logic.facade import Logic  # noqa: E402

from LiverRandomWalkLib.core.result import DEFINITION, DISCLAIMER  # noqa: E402


class LiverRandomWalk(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "Liver Random Walk"
        parent.categories = ["Segmentation"]
        parent.dependencies = ["Segmentations", "SegmentEditor", "Markups", "Plots", "Tables", "Models"]
        parent.contributors = ["The LiverRandomWalk authors"]
        parent.helpText = (
            f"Segments the liver in CT with one click, and follows your corrections. {DEFINITION} {DISCLAIMER}"
        )
        parent.acknowledgementText = (
            "Builds on Zheng et al. (PLoS ONE, 2016) and Moghbel et al. (EXCLI Journal, 2016). Trained on scans of the "
            "Medical Segmentation Decathlon and HCC-TACE-Seg; the weights are under CC BY-SA 4.0."
        )
        parent.icon = qt.QIcon(os.path.join(ROOT, "Resources", "Icons", "LiverRandomWalk.png"))


class LiverRandomWalkLogic(ScriptedLoadableModuleLogic, Logic):
    def __init__(self) -> None:
        ScriptedLoadableModuleLogic.__init__(self)


class LiverRandomWalkWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from LiverRandomWalkShell.panels.panel import Panel

        super().setup()
        self.logic = LiverRandomWalkLogic()
        self.panel = Panel(self.layout, self.logic)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()
        self.logic.close()


class LiverRandomWalkTest(ScriptedLoadableModuleTest):
    def test_segmentEditAndCompare(self) -> None:
        from LiverRandomWalkShell.selftest import segmentEditAndCompare

        logic = LiverRandomWalkLogic()
        try:
            segmentEditAndCompare(self, logic)
        finally:
            logic.close()

"""The classes that Slicer looks for. The work is in LiverRandomWalkShell, which loads only when it is needed."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# Installed, the library lies beside this file; in a checkout, one folder up.
_HERE = Path(__file__).absolute().parent
ROOT = _HERE if (_HERE / "LiverRandomWalkLib").is_dir() else _HERE.parent
if str(ROOT) not in sys.path:
    sys.path.append(str(ROOT))
_ICON = str(ROOT / "Resources" / "Icons" / "LiverRandomWalk.png")

from LiverRandomWalkLib.core.result import DEFINITION, DISCLAIMER  # noqa: E402


def __getattr__(name: str) -> Any:
    if name != "LiverRandomWalkLogic":
        raise AttributeError(name)
    from LiverRandomWalkShell.logic.logic import LiverRandomWalkLogic

    return LiverRandomWalkLogic


class LiverRandomWalk(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "Liver Random Walk"
        parent.categories = ["Segmentation"]
        parent.dependencies = ["Segmentations", "SegmentEditor", "Markups", "Plots", "Tables", "Models", "SampleData"]
        parent.contributors = ["The LiverRandomWalk authors"]
        parent.helpText = (
            f"Segments the liver in CT with one click, and follows your corrections. {DEFINITION} {DISCLAIMER} "
            f'See the <a href="{(ROOT / "docs" / "slicer.md").as_uri()}">manual</a>, or try the phantom in Sample Data.'
        )
        parent.acknowledgementText = (
            "Builds on Zheng et al. (PLoS ONE, 2016) and Moghbel et al. (EXCLI Journal, 2016). Trained on scans of the "
            "Medical Segmentation Decathlon and HCC-TACE-Seg. The weights are under CC BY-SA 4.0, and the code under "
            f'the <a href="{(ROOT / "LICENSE.txt").as_uri()}">Apache License 2.0</a>.'
        )
        parent.icon = qt.QIcon(_ICON)
        slicer.app.connect("startupCompleted()", _registerPhantom)


def _registerPhantom() -> None:
    from SampleData import SampleDataLogic

    def load(source: Any) -> Any:
        from LiverRandomWalkShell.scene.views import addScan

        from LiverRandomWalkLib.phantom import make_phantom

        return addScan(make_phantom().scan, "Liver phantom")

    # The source needs an address and a file name, although nothing is downloaded.
    SampleDataLogic.registerCustomSampleDataSource(
        "Liver Random Walk", "LiverPhantom", uris="", fileNames="", customDownloader=load, thumbnailFileName=_ICON
    )


class LiverRandomWalkWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from LiverRandomWalkShell.panels.panel import Panel

        super().setup()
        self.panel = Panel(self.layout)
        self.logic = self.panel.logic
        if self.parent.isEntered:  # Reload calls no `enter`
            self.enter()

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.exit()
        self.logic.close()


class LiverRandomWalkTest(ScriptedLoadableModuleTest):
    def test_segmentEditAndCompare(self) -> None:
        from LiverRandomWalkShell.selftest import segmentEditAndCompare

        segmentEditAndCompare(self)

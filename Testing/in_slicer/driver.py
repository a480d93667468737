"""A user at the panel."""

import time
import types

import numpy as np
import slicer
from PySide6 import QtCore, QtTest, QtWidgets

from LiverRandomWalkLib import Volume

from .adapter import application, pythonqt

application.install()

from LiverRandomWalkShell.scene.frames import RAS_TO_LPS, SWAP, Frame  # noqa: E402

import LiverRandomWalk as module  # noqa: E402


def add_volume(scan, name="CT"):
    node = slicer.util.addVolumeFromArray(np.array(scan.voxels), RAS_TO_LPS @ scan.grid.affine @ SWAP, name)
    node.GetDisplayNode().SetAutoWindowLevel(False)
    node.GetDisplayNode().SetWindowLevel(400, 40)
    return node


def segment_mask(node, volume, segment_id="Label_1"):
    """Read by Slicer's own helper, which honours parent transforms."""
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, segment_id, volume) > 0


class User:
    def __init__(self, reloaded=False):
        """Slicer's Reload sets a new widget up in a module that is entered already, and calls no `enter`."""
        self.window = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(self.window)
        layout = pythonqt.Wrapped(self.window.layout())
        self.widget = module.LiverRandomWalkWidget(types.SimpleNamespace(layout=lambda: layout, isEntered=reloaded))
        self.widget.setup()
        if not reloaded:
            self.widget.enter()
        self.window.show()
        self.logic, self.panel = self.widget.logic, self.widget.panel
        self.worker = self.logic.workspace.worker
        self.editor = self.panel.correct.editor._raw

    def close(self):
        self.widget.cleanup()
        for box in self.window.findChildren(application.widgets.qMRMLNodeComboBox):
            for tag in box.tags:
                slicer.mrmlScene.RemoveObserver(tag)
        self.window.close()

    def settle(self, until=None):
        """Let events run until the panel is at rest."""
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            QtWidgets.QApplication.processEvents()
            assert not pythonqt.handler_errors, pythonqt.handler_errors.pop()
            busy = self.worker.busy or self.logic.review.worker.busy or self.panel._timer.isActive()
            if until() if until else not busy:
                return
            time.sleep(0.002)
        raise TimeoutError

    def click(self, button, settle=True):
        self.settle(lambda: not self.panel._timer.isActive())
        assert button.enabled and button.visible
        QtTest.QTest.mouseClick(button._raw, QtCore.Qt.LeftButton, pos=QtCore.QPoint(8, button._raw.height() // 2))
        if settle:
            self.settle()

    def open(self, section):
        section.box.collapsed = False
        self.settle()
        return section

    def follow(self, label, link):
        """Click a link in a label's text."""
        assert label.visible and f'href="{link}"' in label.text
        label._raw.linkActivated.emit(link)
        self.settle()

    def box_at(self, point, radius_mm=4):
        return Frame(self.logic.volume).grid.box_around(np.array(point) + [[-radius_mm], [radius_mm]])

    def paint(self, segment_id, point, radius_mm=4, erase=False):
        self.open(self.panel.correct)
        self.editor.stroke(segment_id, self.box_at(point, radius_mm), erase)
        self.settle()

    def mask(self, segment_id="Label_1"):
        volume = self.logic.volume
        return Volume(segment_mask(self.logic.resultNode, volume, segment_id), Frame(volume).grid)

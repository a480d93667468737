"""The adapter must refuse what the application would."""

import pytest
import slicer

from . import driver  # noqa: F401

import ctk  # isort: skip
import qt  # isort: skip


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: qt.QPushButton("a").text(), TypeError),
        (lambda: qt.QPushButton(text="a"), ValueError),
        (lambda: setattr(qt.QPushButton("a"), "caption", "b"), AttributeError),
        (lambda: qt.QPushButton("a").connect("clicked(int)", print), ValueError),
        (lambda: ctk.ctkCollapsibleButton().setCollapsed(True), AttributeError),
        (lambda: slicer.qMRMLNodeComboBox().setNodeTypes([]), AttributeError),
        (lambda: slicer.qMRMLNodeComboBox().setMRMLScene(), ValueError),
        (lambda: slicer.qMRMLNodeComboBox().connect("nodeAddedByUserAction(vtkMRMLNode*)", print), ValueError),
        (lambda: qt.Qt.TextFormat, AttributeError),
        (lambda: qt.Signal, AttributeError),
    ],
)
def test_misuse_is_refused(misuse, error):
    with pytest.raises(error):
        misuse()

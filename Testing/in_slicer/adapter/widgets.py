"""Working stand-ins for the CTK and Slicer widgets that the panel uses. Their names select their rules."""

import numpy as np
import slicer
from PySide6 import QtCore, QtGui, QtWidgets
from vtk.util import numpy_support


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    contentsCollapsed = QtCore.Signal(bool)
    _HEADER = 24

    def __init__(self):
        super().__init__()
        self.setContentsMargins(0, self._HEADER, 0, 0)
        self.setSizePolicy(QtWidgets.QSizePolicy.Preferred, QtWidgets.QSizePolicy.Preferred)

    @property
    def collapsed(self):
        return self.maximumHeight() == self._HEADER

    @collapsed.setter
    def collapsed(self, value):
        self.setMaximumHeight(self._HEADER if value else 10_000)
        self.contentsCollapsed.emit(value)

    def paintEvent(self, event):
        painter, header = QtGui.QPainter(self), QtCore.QRect(0, 0, self.width(), self._HEADER)
        painter.fillRect(header, QtGui.QColor(218, 218, 218))
        painter.drawText(header, QtCore.Qt.AlignVCenter, f"  {'▸' if self.collapsed else '▾'} {self.text()}")


class ctkPathLineEdit(QtWidgets.QWidget):
    Dirs, Files = 1, 2
    currentPathChanged = QtCore.Signal(str)

    def __init__(self):
        super().__init__()
        self.line = QtWidgets.QLineEdit()
        self.line.textChanged.connect(lambda text: text and self.currentPathChanged.emit(text))  # CTK is silent on ""
        _fill(self, self.line)

    currentPath = property(lambda self: self.line.text(), lambda self, text: self.line.setText(text))


class qMRMLNodeComboBox(QtWidgets.QWidget):
    currentNodeChanged, nodeActivated = QtCore.Signal(object), QtCore.Signal(object)

    def __init__(self):
        super().__init__()
        self.box, self.nodes, self.current = QtWidgets.QComboBox(), [None], None
        self.box.activated.connect(lambda index: self.choose(self.nodes[index]))
        _fill(self, self.box)

    def setMRMLScene(self, scene):
        self.tags = [scene.AddObserver(event, self._list) for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent)]
        self._list()

    def choose(self, node):
        """As a user does."""
        self.setCurrentNode(node)
        self.nodeActivated.emit(node)

    def _list(self, *_):
        found = [node for node in slicer.util.getNodesByClass(self.nodeTypes[0]) if not node.GetHideFromEditors()]
        self.nodes = [None, *(node for node in found if node.GetClassName() in self.nodeTypes)]
        self.box.clear()
        self.box.addItems([self.noneDisplay, *(node.GetName() or "" for node in self.nodes[1:])])
        if slicer.mrmlScene.IsImporting():  # the box is rebuilt, and settles on a node of its own choice
            self.setCurrentNode(self.nodes[-1])
        self.setCurrentNode(self.current if self.current in self.nodes else None)

    def currentNode(self):
        return self.current

    def setCurrentNode(self, node):
        self.box.setCurrentIndex(self.nodes.index(node))
        if node is not self.current:
            self.current = node
            self.currentNodeChanged.emit(node)


class qSlicerSegmentEditorAbstractEffect(QtCore.QObject):
    def __init__(self):
        super().__init__()
        self.parameters = {}

    def setParameter(self, name, value):
        self.parameters[name] = value


class qMRMLSegmentEditorWidget(QtWidgets.QWidget):
    """Strokes, undo and redo go through Slicer's own editor logic."""

    def __init__(self):
        super().__init__()
        self.logic, self.node, self.shortcuts = slicer.vtkSlicerSegmentEditorLogic(), None, False
        self.effects = {name: qSlicerSegmentEditorAbstractEffect() for name in ("Paint", "Erase")}
        self.logic.SetMRMLApplicationLogic(slicer.app._raw.logic)
        _fill(self, QtWidgets.QLabel("[Slicer's segment list, Paint, Erase and Undo]"))

    def setMRMLScene(self, scene):
        self.logic.SetMRMLScene(scene)

    def setMRMLSegmentEditorNode(self, node):
        self.node = node
        self.logic.SetSegmentEditorNode(node)

    def setSegmentationNode(self, node):
        assert self.node is not None, "The editor needs its parameter node first"
        self.logic.SetSegmentationNode(node)
        self.logic.ClearUndoState()

    def segmentationNode(self):
        return self.node and self.node.GetSegmentationNode()

    def setSourceVolumeNode(self, node):
        assert self.segmentationNode() is not None, "The editor needs its segmentation first"
        self.logic.SetSourceVolumeNode(node)

    def effectByName(self, name):
        return self.effects[name]

    def saveStateForUndo(self):
        self.logic.SaveStateForUndo()

    def undo(self):
        self.logic.Undo()

    def installKeyboardShortcuts(self):
        self.shortcuts = True

    def uninstallKeyboardShortcuts(self):
        self.shortcuts = False

    def pressI(self):
        if self.shortcuts:
            self.node.SetSourceVolumeIntensityMask(not self.node.GetSourceVolumeIntensityMask())

    def setEffectNameOrder(self, names):
        assert set(names) <= set(self.effects)

    def setActiveEffect(self, effect):
        self.effect = effect

    def setupViewObservations(self):
        self.observing = True

    def removeViewObservations(self):
        self.observing = False

    def stroke(self, segment_id, box, erase=False):
        """What the brush does to a box of the volume's array."""
        logic, modes = self.logic, self.logic
        logic.SetCurrentSegmentID(segment_id)
        logic.UpdateReferenceGeometryImage()
        logic.ResetModifierLabelmapToDefault()
        brush = logic.GetModifierLabelmap()
        numpy_support.vtk_to_numpy(brush.GetPointData().GetScalars()).reshape(brush.GetDimensions()[::-1])[box] = (
            np.uint8(1)
        )
        brush.Modified()
        logic.SaveStateForUndo()
        removal = (
            modes.ModificationModeRemoveAll
            if self.effects["Erase"].parameters.get("EraseAllSegments")
            else modes.ModificationModeRemove
        )
        logic.ModifySegmentByLabelmap(
            self.segmentationNode(), segment_id, brush, removal if erase else modes.ModificationModeAdd, False, False
        )


class qMRMLThreeDView(QtWidgets.QWidget):
    centred = 0

    def resetFocalPoint(self):
        self.centred += 1


class qMRMLThreeDWidget(QtWidgets.QWidget):
    def __init__(self):
        super().__init__()
        self.view = qMRMLThreeDView()

    def threeDView(self):
        return self.view


class qSlicerLayoutManager(QtCore.QObject):
    threeDViewCount = 1

    def __init__(self):
        super().__init__()
        self.widget, self.sliceResets = qMRMLThreeDWidget(), 0

    def resetSliceViews(self):
        self.sliceResets += 1

    def threeDWidget(self, index):
        return self.widget


class qSlicerApplication(QtCore.QObject):
    startupCompleted = QtCore.Signal()

    def __init__(self, logic):
        super().__init__()
        self.logic, self.manager = logic, qSlicerLayoutManager()

    def layoutManager(self):
        return self.manager

    def applicationLogic(self):
        return self.logic


def _fill(widget, child):
    layout = QtWidgets.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(child)

"""What slicer-core lacks of the application: `qt`, `ctk`, a scene with its logics, and the module base classes."""

import os
import sys
import tempfile
import types
import unittest
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")

import slicer
from PySide6 import QtCore, QtGui, QtWidgets

from . import widgets
from .pythonqt import Wrapped, WrappedClass

MODULE_FOLDER = Path(__file__).parents[3] / "LiverRandomWalk"
#: The texts of error dialogs, and the answers that the next file dialogs give.
dialogs, file_answers = [], []
_LOGICS = {
    "Colors": "Color",
    "SubjectHierarchy": "SubjectHierarchyModule",
    "Cameras": "CamerasModule",
    "Volumes": "Volumes",
    "Models": "Models",
    "Terminologies": "TerminologiesModule",
    "Segmentations": "SegmentationsModule",
    "Markups": "Markups",
    "Tables": "Tables",
    "Plots": "Plots",
    "Transforms": "Transform",
}


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """The application adds its developer section here."""


class ScriptedLoadableModuleLogic:
    def __init__(self):
        super().__init__()

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode("LiverRandomWalk", "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag("LiverRandomWalk")
            node = slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def runTest(self):
        for name in dir(self):
            if "test" in name and callable(getattr(self, name)):
                getattr(self, name)()


class QFileDialog:
    @staticmethod
    def getSaveFileName(parent, title, folder, filters):
        return file_answers.pop(0)

    getOpenFileName = getSaveFileName

    @staticmethod
    def getExistingDirectory(parent, title):
        return file_answers.pop(0)


class SampleDataLogic:
    """With the leading parameters of Slicer's, in their order."""

    sources = {}  # noqa: RUF012

    @staticmethod
    def registerCustomSampleDataSource(
        category, sampleName, uris=None, fileNames=None, nodeNames=None, customDownloader=None, thumbnailFileName=None
    ):
        assert uris is not None and fileNames is not None and os.path.isfile(thumbnailFileName)
        SampleDataLogic.sources[sampleName] = customDownloader


def _qt_class(name):
    for source in (QtCore, QtGui, QtWidgets):
        if name.startswith("Q") and hasattr(source, name):
            return WrappedClass(QFileDialog if name == "QFileDialog" else getattr(source, name))
    raise AttributeError(name)


def _module(name, **members):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members)
    return module


def install():
    """Once for the process. Afterwards `import LiverRandomWalk` gives the Slicer module."""
    if "qt" in sys.modules:
        return
    slicer.qtApplication = QtWidgets.QApplication([])
    slicer.scratch = tempfile.TemporaryDirectory()
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    cache, transfers = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(f"{slicer.scratch.name}/cache")
    transfers.SetCacheManager(cache)
    scene.SetDataIOManager(transfers)
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(slicer.scratch.name)
    slicer.modules = types.SimpleNamespace()
    for name, kind in _LOGICS.items():
        logic = getattr(slicer, f"vtkSlicer{kind}Logic")()
        logic.SetMRMLApplicationLogic(application)
        application.SetModuleLogic(name, logic)
        logic.SetMRMLScene(scene)
        setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic))
    application.SetColorLogic(slicer.modules.colors.logic())
    slicer.app = Wrapped(widgets.qSlicerApplication(application))
    for cls in (widgets.qMRMLNodeComboBox, widgets.qMRMLSegmentEditorWidget):
        setattr(slicer, cls.__name__, WrappedClass(cls))
    slicer.util.errorDisplay, slicer.util.mainWindow = dialogs.append, lambda: None
    _module("SampleData", SampleDataLogic=SampleDataLogic)
    _module("qt", __getattr__=_qt_class)
    _module(
        "ctk", **{cls.__name__: WrappedClass(cls) for cls in (widgets.ctkCollapsibleButton, widgets.ctkPathLineEdit)}
    )
    bases = (
        ScriptedLoadableModule,
        ScriptedLoadableModuleWidget,
        ScriptedLoadableModuleLogic,
        ScriptedLoadableModuleTest,
    )
    slicer.ScriptedLoadableModule = _module("slicer.ScriptedLoadableModule", **{cls.__name__: cls for cls in bases})
    sys.path.insert(0, str(MODULE_FOLDER))

"""Slicer's own slice and 3D views, drawn off screen."""

import itertools

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

_NUMBERS = itertools.count(1)  # view nodes are singletons by name, and outlive a cleared scene


class View:
    def __init__(self, factory, managers, node, size):
        self.renderer, self.window, self.interactor = (
            vtk.vtkRenderer(),
            vtk.vtkRenderWindow(),
            vtk.vtkGenericRenderWindowInteractor(),
        )
        self.window.SetOffScreenRendering(1)
        self.window.SetMultiSamples(0)
        self.window.SetSize(*size)
        self.window.AddRenderer(self.renderer)
        self.interactor.SetRenderWindow(self.window)
        factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        for name in managers:
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self.group = factory.InstantiateDisplayableManagers(self.renderer)
        self.group.SetMRMLDisplayableNode(node)

    def pixels(self):
        self.window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self.window)
        grab.ReadFrontBufferOff()
        grab.Update()
        width, height = self.window.GetSize()
        return np.array(
            numpy_support.vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(height, width, -1)[::-1]
        )

    def close(self):
        self.group.SetMRMLDisplayableNode(None)
        self.window.Finalize()


class ThreeDView(View):
    def __init__(self, size=(600, 450)):
        node = slicer.vtkMRMLViewNode()
        node.SetLayoutName(str(next(_NUMBERS)))
        node.SetMappedInLayout(1)
        node = slicer.mrmlScene.AddNode(node)
        node.SetBoxVisible(False)
        node.SetAxisLabelsVisible(False)
        managers = [
            f"vtkMRML{kind}DisplayableManager" for kind in ("Camera", "View", "Model", "Markups", "ColorLegend")
        ]
        super().__init__(
            slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance(),
            [*managers, "vtkMRMLSegmentationsDisplayableManager3D"],
            node,
            size,
        )

    def look_at(self, node, distance_mm=520):
        bounds = [0.0] * 6
        node.GetRASBounds(bounds)
        centre, camera = np.reshape(bounds, (3, 2)).mean(axis=1), self.renderer.GetActiveCamera()
        camera.SetFocalPoint(*centre)
        camera.SetPosition(*(centre + distance_mm * np.array([0.15, 0.98, -0.1])))
        camera.SetViewUp(0, 0, 1)
        self.renderer.ResetCameraClippingRange()
        return self.pixels()


class SliceView(View):
    def __init__(self, size=(600, 450)):
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self.logic.SetMRMLScene(slicer.mrmlScene)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(slicer.mrmlScene)
        self.node = self.logic.AddSliceNode(f"Slice{next(_NUMBERS)}")
        self.node.AddSliceOrientationPreset("Radiological", slicer.util.vtkMatrixFromArray(np.diag([-1.0, 1, 1])))
        self.node.SetOrientation("Radiological")
        self.node.SetDimensions(*size, 1)
        self.node.SetFieldOfView(400, 400 * size[1] / size[0], 1)
        super().__init__(
            slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance(),
            ["vtkMRMLSegmentationsDisplayableManager2D"],
            self.node,
            size,
        )
        self.mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self.mapper.SetColorWindow(255)
        self.mapper.SetColorLevel(127.5)
        actor.SetMapper(self.mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(actor)

    def pixels(self):
        self.mapper.SetInputConnection(self.logic.GetImageDataConnection())
        return super().pixels()

    def close(self):
        super().close()
        self.logic.SetMRMLScene(None)

import numpy as np
import pytest
import slicer

import LiverRandomWalkLib as lib
from Testing.dicom_files import write_series
from Testing.helpers import dice, saved

from .adapter import application
from .adapter.rendering import SliceView, ThreeDView
from .driver import add_volume, segment_mask

from LiverRandomWalkShell.scene import roles  # isort: skip


def load_segmentation(path):
    return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))


def test_compare_gives_table_map_legend_and_plot(segmented, phantom, result, tmp_path):
    solid = ThreeDView()
    reference = load_segmentation(
        saved(lib.Volume((phantom.labels.voxels > 0).astype(np.uint8), phantom.scan.grid), tmp_path / "truth.nrrd")
    )
    reference.SetDisplayVisibility(False)
    section = segmented.open(segmented.panel.compare)
    section.reference.setCurrentNode(reference)
    segmented.click(section.compare)
    volume, expected = segmented.logic.volume, lib.evaluate(result, phantom.labels)
    table = roles.find(volume, "Metrics")
    assert [
        (table.GetCellText(n, 0), table.GetCellText(n, 1)) for n in range(table.GetNumberOfRows())
    ] == expected.rows()
    model = roles.find(volume, "Distance")
    mm = slicer.util.arrayFromModelPointData(model, "Surface distance (mm)")
    assert np.abs(mm).mean() == pytest.approx(expected.asd_mm, abs=0.4) and mm.min() < 0 < mm.max()
    assert "mm" in slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(model).GetTitleText()
    assert slicer.util.arrayFromTableColumn(
        roles.find(volume, "Histogram"), "Share of the surface (%)"
    ).sum() == pytest.approx(100)
    assert roles.find(volume, "Chart").GetNumberOfPlotSeriesNodes() == 1
    assert np.mean(np.ptp(solid.look_at(model), axis=2) < 8) > 0.05  # mostly the white of no error
    solid.close()
    segmented.paint("Background", (-125, 0, 0))
    assert roles.find(volume, "Distance") is None and segmented.logic.compare().rvd < 0


def test_what_the_method_saw(segmented):
    slices, section = SliceView(), segmented.open(segmented.panel.explain)
    for role, box in section.boxes.items():
        segmented.click(box)
        assert segmented.logic.inspecting.isShown(role)
    volume = segmented.logic.volume
    assert slicer.util.arrayFromMarkupsControlPoints(roles.find(volume, "Dome"))[0] == pytest.approx(
        (58, 0, 75), abs=25
    )
    assert np.ptp(slicer.util.arrayFromModelPoints(roles.find(volume, "Cage"))[:, 0]) == pytest.approx(285, abs=20)
    assert slicer.util.arrayFromVolume(roles.find(volume, "Probability")).max() > 0.99
    segmented.click(section.boxes["Probability"])
    assert not segmented.logic.inspecting.isShown("Probability") and segmented.logic.volume is volume
    slices.close()


def test_lesions_are_subtracted_only_once_accepted(loaded):
    loaded.click(loaded.open(loaded.panel.settings).lesions)
    loaded.click(loaded.panel.main.segment)
    section, plan = loaded.open(loaded.panel.volumes), loaded.open(loaded.panel.resection)
    plan.height.value, plan.weight.value = 170, 70
    loaded.settle()
    assert "lesions not assessed" in section.figures.text and "1510 mL" in section.figures.text
    assert loaded.logic.resultNode.GetDisplayNode().GetSegmentOpacity3D("Label_1") < 1
    loaded.click(loaded.open(loaded.panel.lesions).accept)
    assert loaded.logic.volumetry().lesion_ml == pytest.approx(17.2, rel=0.2)
    loaded.paint("Background", (-60, 60, 0))
    assert loaded.logic.volumetry().lesion_ml == pytest.approx(17.2, rel=0.2)


def test_a_dragged_plane_recolours_and_matches_its_saved_file(segmented, phantom, result, tmp_path):
    section = segmented.open(segmented.panel.resection)
    segmented.click(section.addPlane)
    plane = segmented.logic.planning.planeNodes[0]
    plane.SetCenterWorld([60, 0, 0])
    plane.SetNormalWorld([0.8, 0.6, 0])
    segmented.settle()
    storage = slicer.vtkMRMLMarkupsPlaneJsonStorageNode()
    storage.SetFileName(str(tmp_path / "cut.mrk.json"))
    assert storage.WriteData(plane)
    expected = lib.resect(phantom.scan, result, tmp_path / "cut.mrk.json", "left")
    assert f"{expected.remnant_ml:.0f} mL ({expected.remnant_percent:.1f} %)" in section.figures.text.split("Goes")[0]
    model = roles.find(segmented.logic.volume, "Sides")
    points, stays = (
        slicer.util.arrayFromModelPoints(model),
        slicer.util.arrayFromModelPointData(model, "Resection: blue stays") > 0,
    )
    heights_mm = (points - [60, 0, 0]) @ [0.8, 0.6, 0]
    assert stays[heights_mm < -3].all() and not stays[heights_mm > 3].any()
    segmented.click(section.addPlane)
    assert segmented.logic.resection().resected_ml < 0.8 * expected.resected_ml
    segmented.click(section.remove)
    segmented.click(section.remove)
    assert segmented.logic.resultNode.GetDisplayNode().GetVisibility3D()


def test_exports_and_report_from_the_panel(user, phantom, result, tmp_path):
    write_series(phantom.scan, tmp_path / "dicom")
    volume = add_volume(phantom.scan)
    user.logic.configure(lesions=True)
    user.logic.segment(volume)
    section = user.open(user.panel.export)
    application.file_answers.append(str(tmp_path / "liver.seg.nrrd"))
    user.click(section.export)
    node = load_segmentation(tmp_path / "liver.seg.nrrd")
    assert [node.GetSegmentation().GetNthSegment(n).GetName() for n in range(2)] == ["Liver", "Lesion candidates"]
    assert np.multiply(node.GetSegmentation().GetNthSegment(0).GetColor(), 255) == pytest.approx(
        (221, 130, 101), abs=0.1
    )
    assert np.array_equal(segment_mask(node, volume), result.mask.voxels > 0)
    assert np.array_equal(segment_mask(node, volume, "Label_2"), result.mask.voxels == 2)
    section.format._raw.setCurrentText("DICOM RTSTRUCT")
    application.file_answers.extend([str(tmp_path / "dicom"), str(tmp_path / "rt.dcm")])
    user.click(section.export)
    assert (tmp_path / "rt.dcm").exists(), user.worker.error
    user.logic.addPlane()
    application.file_answers.append(str(tmp_path / "report.html"))
    user.click(section.report)
    assert (
        "Future liver remnant" in (tmp_path / "report.html").read_text(encoding="utf-8")
        and section.outcome.text == "Saved."
    )


def test_another_series_is_refused_as_the_source(segmented, phantom, tmp_path):
    write_series(lib.Volume(phantom.scan.voxels + 40, phantom.scan.grid), tmp_path / "other")
    with pytest.raises(lib.LiverRandomWalkError, match="not the loaded volume"):
        segmented.logic.export(str(tmp_path / "rt.dcm"), "rtstruct", str(tmp_path / "other"))


def test_a_batch_runs_and_a_row_opens(user, phantom, result, tmp_path):
    saved(phantom.scan, tmp_path / "in" / "a.nii")
    (tmp_path / "in" / "b.nii").write_text("no scan")
    section = user.open(user.panel.batch)
    section.source.currentPath, section.output.currentPath = str(tmp_path / "in"), str(tmp_path / "out")
    user.click(section.start)
    assert [row["status"] for row in section.rows] == ["failed", "ok"]
    section.list.currentRow = 1
    user.click(section.open)
    assert dice(user.mask().voxels, result.mask.voxels) == 1

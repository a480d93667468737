import numpy as np
import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.imaging.resample import nearest
from Testing.helpers import dice, run


@pytest.fixture(scope="session", params=["phantom", pytest.param("patient", marks=pytest.mark.scans)])
def ct(request):
    """A scan that segments well. Each test runs on the phantom, and on a real scan that was left out of training."""
    if request.param == "phantom":
        scan = request.getfixturevalue("phantom").scan
    else:
        scan = lib.read(request.getfixturevalue("data") / "unlabelled" / "hcctace_005" / "portal.nii.gz")
    return lib.Volume(scan.voxels.clip(-1024), lib.Grid(scan.grid.shape, scan.grid.affine))


@pytest.fixture(scope="session")
def clean(ct):
    result = lib.segment(ct)
    assert result.status == "ok", result.reasons
    return result


class Outcome:
    def __init__(self, code, printed, path):
        self.status, self.printed, self.path = printed["status"], printed, path
        self.said = " ".join(printed["reasons"] + printed.get("notes", []))
        assert code == (self.status == "failed") and path.exists() == (self.status != "failed")
        assert (printed["liver_ml"] is None) == (self.status == "failed") and bool(printed["reasons"]) == (
            self.status != "ok"
        )
        assert "Secret" not in str(printed)

    def dice(self, result):
        return dice(nearest(lib.read(self.path), result.mask.grid).voxels, result.mask.voxels)

    def assert_same(self, result, status="ok"):
        assert self.status == status, self.said
        assert self.dice(result) >= 0.99 and self.printed["liver_ml"] == pytest.approx(result.liver_ml, rel=0.01)

    @property
    def voxels(self):
        return np.asarray(lib.read(self.path).voxels)


@pytest.fixture
def segmenting(capsys, tmp_path):
    """Runs `segment` on the command line, and checks what holds for every outcome."""
    count = iter(range(1000))

    def segment(source, *arguments, output=None):
        path = output or tmp_path / "masks" / f"{next(count)}.nii.gz"
        return Outcome(*run(capsys, "segment", source, "-o", path, *arguments), path)

    return segment

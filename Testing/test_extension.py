"""The CMake build, against a stand-in for Slicer's macro that installs what it is given as the real one does."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SLICER_CONFIG = """
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/empty.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MODULE "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file ${MODULE_SCRIPTS} ${MODULE_RESOURCES})
    if(NOT file MATCHES "^[.][.]")
      get_filename_component(folder "${file}" DIRECTORY)
      install(FILES "${file}" DESTINATION "modules/${folder}")
    endif()
  endforeach()
endfunction()
"""


@pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")
def test_the_extension_holds_every_file_and_runs(tmp_path):
    (tmp_path / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (tmp_path / "empty.cmake").touch()
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}"], check=True, capture_output=True
    )
    subprocess.run(["cmake", "--install", tmp_path / "build", "--prefix", tmp_path], check=True, capture_output=True)

    def files(folder, start):
        found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {path.relative_to(start) for path in found if path.name != "CMakeLists.txt"}

    modules = tmp_path / "modules"
    expected = (
        files(ROOT / "LiverRandomWalkLib", ROOT)
        | files(ROOT / "Resources", ROOT)
        | files(ROOT / "LiverRandomWalk", ROOT / "LiverRandomWalk")
        | files(ROOT / "docs", ROOT)
        | {Path("LICENSE.txt")}
    )
    assert files(modules, modules) == expected
    assert [path.name for path in modules.glob("*.py")] == ["LiverRandomWalk.py"]
    assert "ok: liver" in subprocess.check_output(
        [sys.executable, modules / "LiverRandomWalkLib", "demo"], cwd=tmp_path, text=True
    )


def test_the_catalogue_entry_agrees_with_cmake():
    entry = json.loads((ROOT / "LiverRandomWalk.json").read_text())
    assert (
        entry["category"] == "Segmentation"
        and entry["scm_url"].removesuffix(".git") in (ROOT / "CMakeLists.txt").read_text()
    )


def test_the_addresses_can_be_read_from_cmake_as_text():
    settings = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text()))
    for name in ("HOMEPAGE", "ICONURL", "SCREENSHOTURLS"):
        assert settings[name].startswith("https://") and "$" not in settings[name]

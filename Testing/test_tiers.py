"""The shape of the library: who may import whom, and what segmenting may need."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LIBRARY = ROOT / "LiverRandomWalkLib"
#: A package imports only from the tiers before its own.
ORDER = (
    "core",
    "imaging networks",
    "walker",
    "io phantom",
    "structures",
    "landmarks analysis editing",
    "checks report",
    "methods",
    "case",
    "batches training",
    "service cli",
)
TIERS = {package: tier for tier, packages in enumerate(ORDER) for package in packages.split()}
BUNDLED = {"numpy", "scipy", "SimpleITK", "pydicom", "PIL", "charset_normalizer"}
#: The only files that may import each optional package.
EXTRAS = {
    "torch": {"unet.py", "samples.py", "lessons.py", "batches.py"},
    "threadpoolctl": {"batches.py"},
    "sklearn": {"adaboost.py"},
    "highdicom": {"seg.py"},
    "distributed": {"cluster.py"},
    "vtkmodules": {"mesh.py"},
}
FILES = sorted(LIBRARY.glob("*/**/*.py"))


def imports_of(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield [*base, *filter(None, (node.module or "").split(".")), node.names[0].name]


def test_packages_import_only_from_lower_tiers():
    for path in FILES:
        own = path.relative_to(LIBRARY).parts[0]
        for top, other, *_ in (parts for parts in imports_of(path) if parts[0] == LIBRARY.name):
            assert other in (own, "__version__") or TIERS[other] < TIERS[own], f"{path} imports {top}.{other}"


@pytest.mark.skipif(sys.version_info < (3, 10), reason="needs the list of standard modules")
def test_only_what_slicer_bundles_is_imported_outside_the_extras():
    for path in FILES:
        for top in {parts[0] for parts in imports_of(path)} - BUNDLED - {LIBRARY.name} - sys.stdlib_module_names:
            assert path.name in EXTRAS.get(top, ()), f"{path} imports {top}"
        assert "pickle" not in {parts[0] for parts in imports_of(path)}


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*{{name.split('.')[0] for name in sys.modules}})"
    return set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())


def test_segmenting_loads_no_extra():
    assert not loaded_by(
        "import LiverRandomWalkLib as L; L.segment(L.make_phantom((5, 3, 3)).scan, lesions=True)"
    ) & set(EXTRAS)


def test_nifti_files_need_no_itk(tmp_path):
    code = f"""import LiverRandomWalkLib as L
L.write(L.segment(L.make_phantom((5, 3, 3)).scan), {str(tmp_path / "a.nii")!r})
L.read({str(tmp_path / "a.nii")!r})"""
    assert "SimpleITK" not in loaded_by(code)


def test_the_help_loads_nothing_heavy():
    assert not loaded_by("import LiverRandomWalkLib.cli.main") & BUNDLED


def test_the_models_fit_their_budget():
    assert 0 < sum(path.stat().st_size for path in (LIBRARY / "models").iterdir()) < 20_000_000


def test_no_package_hides_a_public_name():
    """Importing a subpackage binds its name in the parent."""
    import LiverRandomWalkLib as lib

    assert not set(lib.__all__) & {path.stem for path in LIBRARY.iterdir()}

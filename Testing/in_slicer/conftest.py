import importlib.util

import pytest

if importlib.util.find_spec("slicer") is None:
    collect_ignore_glob = ["test_*.py"]


def pytest_report_header():
    return None if importlib.util.find_spec("slicer") else "slicer-core is not installed: Testing/in_slicer is left out"


@pytest.fixture
def user():
    import slicer

    from .adapter import application, pythonqt
    from .driver import User

    user = User()
    yield user
    user.close()
    slicer.mrmlScene.Clear(0)
    errors = application.dialogs + pythonqt.handler_errors
    application.dialogs.clear()
    pythonqt.handler_errors.clear()
    assert not errors


@pytest.fixture
def loaded(user, phantom):
    from .driver import add_volume

    user.logic.configure(structures=())  # the liver alone is quicker
    add_volume(phantom.scan)
    user.settle()
    return user


@pytest.fixture
def segmented(loaded):
    loaded.click(loaded.panel.main.segment)
    assert loaded.logic.resultNode is not None, loaded.panel.main.status.text
    return loaded


@pytest.fixture
def clicked(user, phantom):
    """With the settings that a new user has."""
    from .driver import add_volume

    add_volume(phantom.scan)
    user.settle()
    user.click(user.panel.main.segment)
    return user

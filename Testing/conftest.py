import importlib.util
import os
import signal
from pathlib import Path

import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.threads import reuse_freed_memory
from LiverRandomWalkLib.networks import unet
from Testing.net_cache import cached


@pytest.fixture(scope="session")
def phantom():
    return lib.make_phantom((3.0, 2.0, 2.2))


@pytest.fixture(scope="session")
def result(phantom):
    return lib.segment(phantom.scan, lesions=True)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("LIVER_RANDOM_WALK_DATA")
    if not folder:
        pytest.skip("LIVER_RANDOM_WALK_DATA is not set to the folder of real scans")
    return Path(folder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.scans)


def pytest_configure():
    reuse_freed_memory()
    unet.run = cached(unet.run)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job, and its children, would ignore it
    if importlib.util.find_spec("hypothesis"):
        from hypothesis import settings

        settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
        settings.load_profile("quick")

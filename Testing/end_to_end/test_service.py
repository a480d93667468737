import io
import json

import numpy as np
import pytest

from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.service.loop import serve
from LiverRandomWalkLib.service.messages import pack, unpack
from LiverRandomWalkLib.service.requests import Segment, Source


def test_a_scan_sent_with_a_cancelled_request_replaces_the_last_one(phantom, tmp_path):
    def request(number, scan=None):
        stem, segment = str(tmp_path / str(number)), Segment(Source(Options(), None), {}, (), False)
        return json.dumps({"id": number, "stem": stem, **pack((segment, scan), f"{stem}.request")})

    (tmp_path / "2.cancel").touch()
    pelvis, replies = phantom.scan.crop((slice(0, 14), slice(None), slice(None))), io.StringIO()
    serve([request(1, phantom.scan), request(2, pelvis), request(3)], replies)
    first, second, third = (reply for reply in map(json.loads, replies.getvalue().splitlines()) if "stage" not in reply)
    assert unpack(first).result.status == "ok" and unpack(third).result.status == "failed"
    assert second["error"] == "Cancelled."


def test_a_result_crosses_whole_and_leaves_no_file(result, tmp_path):
    crossed = unpack(json.loads(json.dumps(pack(result, str(tmp_path / "arrays")))))
    assert crossed.summary() == result.summary() and np.array_equal(crossed.mask.voxels, result.mask.voxels)
    assert not list(tmp_path.iterdir())


def test_a_message_names_only_the_librarys_own_types():
    with pytest.raises(TypeError, match="cannot hold"):
        unpack({"value": ["collections.Counter", []], "arrays": 0})

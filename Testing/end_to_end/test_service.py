import dataclasses
import io
import json

import numpy as np

from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.service.loop import serve
from LiverRandomWalkLib.service.messages import Message
from Testing.helpers import with_voxels


def test_a_scan_sent_with_a_cancelled_request_replaces_the_last_one(phantom, tmp_path):
    def request(number, command, scan=None):
        values = {"options": dataclasses.asdict(Options()), "wants_seeds": False}
        message = Message(values, {"indices": np.zeros((0, 3), int), "values": np.zeros(0, np.uint8)})
        if scan:
            message.put_volume("scan", scan)
        stem = str(tmp_path / str(number))
        return json.dumps({"id": number, "command": command, "stem": stem, **message.save(f"{stem}.request")})

    (tmp_path / "2.cancel").touch()
    blank, replies = with_voxels(phantom.scan, np.zeros_like(phantom.scan.voxels)), io.StringIO()
    serve([request(1, "segment", phantom.scan), request(2, "report", blank), request(3, "segment")], replies)
    first, second, third = (reply for reply in map(json.loads, replies.getvalue().splitlines()) if "stage" not in reply)
    assert first["values"]["summary"]["status"] == "ok" and second["error"] == "Cancelled."
    assert third["values"]["summary"]["status"] == "failed"

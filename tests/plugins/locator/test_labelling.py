import http.client
import json
import uuid

import pytest

from tidqn.plugins.locator.labels import LABELS

NO_DIVER = (True, False, False, False, False)


def post(server, labels=NO_DIVER, more=None, **headers):
    frame = server.queue.describe(0)
    change = {key: frame[key] for key in ("file_name", "version")}
    change |= {"id": str(uuid.uuid4()), "labels": dict(zip(LABELS, labels, strict=True)), **(more or {})}
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request("POST", "/frame", json.dumps(change), {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    return response.status, json.load(response)


def test_only_sound_changes_from_its_own_page_are_taken(serve, few):
    server, before = serve(), (few / "labels.csv").read_bytes()
    assert server.server_address[0] == "127.0.0.1"
    assert post(server, Host="example.invalid")[0] == 403
    assert post(server, Origin="http://example.invalid")[0] == 403
    assert post(server, Origin="http://127.0.0.1:1")[0] == 403
    assert post(server, **{"Content-Type": "text/plain"})[0] == 400
    assert post(server, ["yes", 0, 0, 0, 0])[0] == 400
    assert "contradicts" in post(server, [True] * 5)[1]["error"]
    assert post(server, more={"version": None})[0] == 400
    assert post(server, more={"version": "old"})[0] == 409
    assert "no_diver is 'maybe'" in post(server, more={"cells": {"no_diver": "maybe"}})[1]["error"]
    assert (few / "labels.csv").read_bytes() == before
    assert post(server)[1]["frame"]["source"] == "manual"


def test_a_late_copy_of_a_change_does_nothing_whether_it_was_saved_or_refused(serve, few):
    server, table = serve(), few / "labels.csv"
    before, frame = table.read_bytes(), server.queue.describe(0)
    first = {"id": "saved", "version": frame["version"]}
    saved = post(server, more=first)[1]["saved"]
    assert post(server, more={"cells": frame["cells"]})[0] == 200
    assert post(server, more=first)[1]["saved"] == saved
    assert table.read_bytes() == before

    table.write_text("half saved by a spreadsheet")
    assert post(server, more=first)[1]["saved"] == saved
    assert "has no column" in post(server, more={"id": "refused"})[1]["error"]
    table.write_bytes(before)
    assert post(server, more={"id": "refused"})[0] == 400
    assert table.read_bytes() == before


def test_the_next_server_confirms_a_change_that_the_last_one_saved(serve):
    server = serve()
    change = {key: server.queue.describe(0)[key] for key in ("file_name", "version")}
    saved = post(server, more=change)[1]["saved"]
    assert post(serve(), more=change)[1]["saved"] == saved


def test_a_port_in_use_is_refused(serve):
    with pytest.raises(ValueError, match="is not free"):
        serve(serve().server_port)

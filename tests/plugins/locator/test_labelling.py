import dataclasses
import http.client
import json
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from tidqn.plugins.locator import dataset
from tidqn.plugins.locator.labelling import LabelServer, Queue
from tidqn.plugins.locator.labels import LABELS
from tidqn.plugins.locator.weights import load_weights

NO_DIVER = (True, False, False, False, False)


@pytest.fixture
def server(editable):
    """Its data has 64 frames. The last shows no diver, and is wrongly labelled."""
    rows = dataset.read_rows(editable)
    last = next(row for row in rows[64:] if row.labels == NO_DIVER)
    wrong = dataclasses.replace(
        last, labels=(False, True, False, False, False), nearest=1, others={"note": "a"}
    )
    dataset.write_rows(editable, [*rows[:63], wrong])
    with LabelServer(Queue(editable, load_weights())) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def post(server, labels, **headers):
    change = {
        "file_name": server.queue.describe(0)["file_name"],
        "labels": dict(zip(LABELS, labels, strict=True)),
    }
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request(
        "POST", "/frames/0", json.dumps(change), {"Content-Type": "application/json"} | headers
    )
    response = connection.getresponse()
    return response.status, json.load(response)


def test_keys_correct_frames_and_each_change_is_saved(server, editable, chromium):
    before = dataset.read_rows(editable)
    page = chromium.new_page()
    page.goto(server.url)
    expect(page.locator("#file")).to_have_text(before[-1].file_name)
    page.wait_for_load_state()
    expect(page.locator("#frame")).to_have_js_property("naturalWidth", 160)

    page.keyboard.press("S")
    expect(page.locator("[data-label=down_right]")).to_have_attribute("aria-pressed", "true")
    assert dataset.read_rows(editable)[-1].labels == (False, True, False, False, True)

    for key in ("n", "Enter", "n", "a", "w", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#place")).to_have_text("Frame 3 of 64; 2 checked")
    after = dataset.read_rows(editable)
    assert {row.file_name: row.labels for row in after if row.source == "manual"} == {
        before[-1].file_name: NO_DIVER,
        server.queue.describe(1)["file_name"]: (False, False, True, True, False),
    }
    assert after[-1].others == {"note": "a"}
    assert dataset.load_examples([editable]).corrected.sum() == 2

    dataset.write_rows(editable, before)
    page.keyboard.press("n")
    expect(page.locator("#error")).to_contain_text("Something else changed labels.csv")
    assert dataset.read_rows(editable)[-1].labels == before[-1].labels
    page.close()


def test_the_least_certain_frames_come_first_and_checked_ones_last(server, editable):
    frames = [server.queue.describe(place) for place in range(64)]
    certainty = [
        min(frame["scores"][name] if frame["labels"][name] else 1 - frame["scores"][name] for name in LABELS)
        for frame in frames
    ]
    assert (np.diff(certainty) > -1e-6).all()
    assert post(server, NO_DIVER)[0] == 200
    assert Queue(editable, load_weights()).describe(63)["source"] == "manual"


def test_only_sound_changes_from_its_own_page_are_taken(server, editable):
    before = (editable / "labels.csv").read_bytes()
    assert server.server_address[0] == "127.0.0.1"
    assert post(server, NO_DIVER, Host="example.invalid")[0] == 403
    assert post(server, NO_DIVER, Origin="http://example.invalid")[0] == 403
    assert post(server, NO_DIVER, Origin="http://127.0.0.1:1")[0] == 403
    assert post(server, NO_DIVER, **{"Content-Type": "text/plain"})[0] == 400
    assert post(server, ["yes", 0, 0, 0, 0])[0] == 400
    assert "contradicts" in post(server, [True] * 5)[1]["error"]
    assert (editable / "labels.csv").read_bytes() == before

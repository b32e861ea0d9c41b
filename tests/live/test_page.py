import html
import http.client
import json
import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from tectum import TectumError
from tectum.live.page import Page
from tectum_sim.cases.cameras import wait_until


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as reply:
        return reply.status, reply.read()


def port_of(run):
    wait_until(lambda: run.remarks)
    return int(re.fullmatch(r"Showing at http://127\.0\.0\.1:(\d+)/\n", run.remarks[0])[1])


@pytest.mark.parametrize("command", ["run", "record"])
def test_it_shows_the_picture_and_the_counters(start, event_model, events, tmp_path, command):
    words = [event_model, "-"] if command == "run" else ["-", "-o", tmp_path, "--sensor", "32x24"]
    run = start("events", command, *words, "--binary", "--show")
    port = port_of(run)
    assert get(port, "/picture.jpg")[0] == 404
    run.send(events.tobytes())
    wait_until(lambda: json.loads(get(port, "/state.json")[1])["counters"]["events"] == 3000)
    wait_until(lambda: get(port, "/picture.jpg")[0] == 200)
    picture = cv2.imdecode(np.frombuffer(get(port, "/picture.jpg")[1], np.uint8), 1)
    assert picture.shape == ((390, 960, 3) if command == "run" else (360, 480, 3))


@pytest.mark.parametrize("address", [True, "0", ":0", "localhost:0"])
def test_it_stays_on_loopback_and_answers_only_to_that_name(address):
    with Page(address, dict) as page:
        host, port = page.server_address
        assert host == "127.0.0.1" and get(port, "/", Host=f"localhost:{port}")[0] == 200
        assert get(port, "/state.json", Host="127.0.0.1.example")[0] == 403
        assert get(port, "/page.py")[0] == 404
        with pytest.raises(TectumError, match="in use"):
            Page(port, dict)


@pytest.mark.parametrize("address", ["localhost", "99999", "127.0.0.1:"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(TectumError, match="HOST:PORT"):
        Page(address, dict)


@pytest.mark.slow
def test_names_stay_text_in_a_browser(tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH")
    name = "<img src=x onerror=document.title=1>"
    state = {"source": name, "unit": "events", "counters": {"received": 1234}}
    with Page(True, lambda: state) as page:
        page.seen = [name]
        flags = ["--headless", "--disable-background-networking", "--virtual-time-budget=1000"]
        flags += [
            f"--user-data-dir={tmp_path}",
            "--dump-dom",
            *["--no-sandbox"] * (not os.geteuid()),
        ]
        url = f"http://127.0.0.1:{page.server_address[1]}/"
        shown = subprocess.check_output([browser, *flags, url], text=True, timeout=120)
    assert shown.count(html.escape(name)) == 2 and "<dd>1,234</dd>" in shown

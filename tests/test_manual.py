"""The manual's `sh` and `python` blocks, run as they stand, and its links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These need the checkout or a board.
ELSEWHERE = re.compile(r"^make |^pip |\.venv/|udp://", re.MULTILINE)
DEMOS = {"build/demo/": "tectum_cli.demo", "build/demo-video/": "tectum_cli.demo_video"}


def blocks(page):
    return [block for block in BLOCK.findall(page.read_text()) if not ELSEWHERE.search(block[1])]


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.stem)
def test_commands(page, folder):
    for language, code in blocks(page):
        for made, demo in DEMOS.items():
            if made in code and not (folder / made).exists():
                run([sys.executable, "-m", demo], folder)
        run(["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code], folder)


def test_links_lead_somewhere():
    links = [
        (page, *target.partition("#")[::2])
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())
    ]
    assert links
    for page, name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), f"{page.name} links to {name}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}
            assert anchor in anchors, f"{page.name} links to {name}#{anchor}"

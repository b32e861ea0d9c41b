"""A short part of `make fuzz`. The readers of events have a stricter test of their own."""

import pytest

from tectum_sim.cases import encoders, fuzz


@pytest.mark.parametrize("name", [name for name in fuzz.SAMPLES if name not in encoders.ENCODERS])
def test_a_damaged_file_gives_a_result_or_a_refusal(name, tmp_path):
    counts = fuzz.fuzz(name, 60, 0, tmp_path)
    assert counts["refused"] and not counts["crashed"]


def test_a_crash_is_counted_and_its_input_kept(tmp_path, monkeypatch):
    def sample(folder):
        (folder / "n").write_text("12")
        return folder / "n", lambda: int((folder / "n").read_bytes())

    monkeypatch.setitem(fuzz.SAMPLES, "number", sample)
    assert fuzz.fuzz("number", 20, 0, tmp_path)["crashed"] == len([*tmp_path.glob("*/*-n")]) > 0

"""`tectum verify`: the emitted Verilog, loaded from ROM files, beside the exact model."""

from pathlib import Path
from typing import Any

from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.files.output import refuse_overwrite


def verify(
    model: str | Path | ModelFile,
    source: Any,
    *,
    rom: str | Path | None = None,
    board: str = DEFAULT_BOARD,
    wave: str | Path | None = None,
    chips: int | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Simulate the RTL on a recording, a video, a folder or a batch, and compare all its answers.

    `first_difference` is None if all is well. `rom` is a folder of `export` to load. `wave` gets
    the clocks round the first mismatch, or else the first ones. A video model runs `chips`
    candidates (32) or tiles (1), an event `scene` so many frames (32), and a network so many inputs
    (1). For events, `reading` is `sensor`, `columns` and `time_unit`.
    """
    if wave and Path(wave).suffix.lower() != ".fst":
        raise TectumError(f"A waveform is an FST file. Name it like {Path(wave).stem}.fst.")
    refuse_overwrite(wave, *(each for each in (model, source) if isinstance(each, str | Path)))
    file = ModelFile.of(model)
    # Each engine brings libraries that the other can do without.
    if file.engine == "events":
        from tectum_sim.verify.events import recordings_in, verify_events

        return verify_events(
            file, recordings_in(file, source, reading), rom=rom, board=board, wave=wave
        )
    if file.engine == "scene":
        from tectum_sim.verify.events import recordings_in
        from tectum_sim.verify.scene import verify_scene

        recordings = recordings_in(file, source, reading)
        return verify_scene(file, recordings, rom=rom, board=board, wave=wave, frames=chips)
    from tectum_sim.verify.convnet import chips_in, verify_chips

    return verify_chips(file, chips_in(file, source, chips), rom=rom, board=board, wave=wave)

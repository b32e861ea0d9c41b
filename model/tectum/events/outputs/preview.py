"""A picture of a recording: which way up it is, its event rate, and its hot pixels."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from tectum.events.data.summary import Activity, summarise
from tectum.events.recording import Recording
from tectum.files.output import refuse_overwrite
from tectum.files.plots import check_plot_name, save_plot

_MAX_MARKED = 50
# About this many events a pixel draw the edges of a scene without smearing them.
_SNAPSHOT_DENSITY = 0.15


def write_preview(recording: Recording, path: str | Path) -> dict[str, Any]:
    """Draw `recording`. Returns its summary, with the x and y of the busiest hot pixels."""
    check_plot_name(path)
    refuse_overwrite(path, recording.path)
    activity = Activity()
    summary = summarise(recording, activity)
    width, height = recording.sensor or summary["extent"]
    hot = activity.hot_pixels()

    figure = Figure(figsize=(11, 3 + 5 * min(height / width, 1.2)), layout="constrained")
    axes = figure.subplot_mosaic("sc;rr", height_ratios=[5 * min(height / width, 1.2), 2])
    name = recording.path.name.encode(errors="replace").decode()
    figure.suptitle(f"{name}: {summary['events']:,} events, {width}x{height}", parse_math=False)
    _draw_snapshot(axes["s"], recording, activity, width, height)
    _draw_counts(axes["c"], activity, hot)
    _draw_rate(axes["r"], activity)
    for key in "sc":
        axes[key].set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), xlabel="x", ylabel="y")
    save_plot(figure, path)
    return summary | {"hot_pixels": hot[:_MAX_MARKED].tolist(), "preview": str(path)}


def _draw_snapshot(
    axes: Any, recording: Recording, activity: Activity, width: int, height: int
) -> None:
    """A short run of events from the middle one on."""
    total = int(activity.time_counts.sum())
    left = min(total, max(500, int(_SNAPSHOT_DENSITY * width * height)))
    skip = (total - left) // 2
    times_us: list[int] = []
    image = np.full((height, width), 0.5)
    for events in recording.chunks():
        shown, skip = events[skip : skip + left], max(0, skip - len(events))
        image[shown["y"], shown["x"]] = shown["p"]
        times_us += shown["t_us"][[0, -1]].tolist() if len(shown) else []
        if not (left := left - len(shown)):
            break
    axes.imshow(image, cmap="gray", vmin=0, vmax=1)
    span_ms, at_s = (
        (times_us[-1] - times_us[0]) / 1e3,
        (times_us[0] - (activity.start_us or 0)) / 1e6,
    )
    axes.set_title(f"{span_ms:,.1f} ms at {at_s:,.2f} s (ON white, OFF black)")


def _draw_counts(axes: Any, activity: Activity, hot: np.ndarray) -> None:
    counts = activity.pixel_counts
    shown = axes.imshow(np.maximum(counts, 0.5), cmap="magma", norm=LogNorm(0.5, counts.max() + 1))
    axes.figure.colorbar(shown, ax=axes, shrink=0.8)
    axes.scatter(*hot[:_MAX_MARKED].T, s=90, facecolors="none", edgecolors="cyan")
    axes.set(facecolor="black", title=f"Events a pixel; {len(hot)} hot (circled)")


def _draw_rate(axes: Any, activity: Activity) -> None:
    counts = np.trim_zeros(activity.time_counts, "b")
    bin_s = activity.bin_us / 1e6
    axes.stairs(counts / bin_s, np.arange(len(counts) + 1) * bin_s, fill=True)
    axes.set(xlabel="seconds from the first event", ylabel="events a second")
    axes.margins(x=0)
    axes.yaxis.set_major_formatter(EngFormatter())

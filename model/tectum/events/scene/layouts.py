"""The word that tells of a finished frame. Inputs and results are PCA-RECT's."""

from tectum.hardware.layout import Layout

# `t_us` is the time of the word that closed the frame, and `events` counts its kept events.
FRAME_REPORT = Layout(t_us=32, events=16, spare=15, is_report=1)

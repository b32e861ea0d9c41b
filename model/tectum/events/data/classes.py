"""The class of each recording. Its labels name it where there are any, and else its folder does.

A recording of several classes is cut, so that each piece has one.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes, read_boxes
from tectum.events.data.finding import Found
from tectum.events.data.spans import Span, count_events, during, is_span_file, read_spans
from tectum.events.recording import Recording
from tectum.files.model_file import BACKGROUND
from tectum.files.splits import renamed
from tectum.progress import say

# Labels that tell no classes apart.
_ANY_OBJECT = {"object", "obj", "target", "foreground", "roi"}
_FOR_EVER = 2**62
_Labels = EventBoxes | list[Span] | None


class Piece(NamedTuple):
    recording: Recording
    label: str
    boxes: EventBoxes | None = None


def pieces_of(
    found: Sequence[Found], rename: Mapping[str, str] | None, known: Sequence[str] = ()
) -> list[Piece]:
    """`known` are a model's classes, if the recordings are to test one."""
    labels = [_read(each) for each in found]
    names = [_names(each) for each in labels]
    folders = {each.folder for each in found if each.folder}
    # A label that differs from a folder's name only by its case is that folder's class.
    spellings = {folder.casefold(): folder for folder in folders}
    spelt = {name: spellings.get(name.casefold(), name) for own in names for name in own}
    new = renamed({*spelt.values(), *folders}, rename)
    new |= {name: new[spelling] for name, spelling in spelt.items()}
    of_labels, of_folders = {new[name] for name in spelt} - {""}, {new[name] for name in folders}
    if known:
        by_folder = bool(folders) and not of_labels <= set(known) and of_folders <= set(known)
    else:
        is_nameless = len(spelt) == 1 and min(spelt).casefold() in _ANY_OBJECT
        by_folder = is_nameless and not of_labels & of_folders and bool(folders - {BACKGROUND})
    by_folder = by_folder and not any(isinstance(own, list) for own in labels)
    if by_folder:
        say(f"The boxes are labelled {min(spelt)!r}, so the folders name the classes.")
    mere_folders = {
        each.folder for each, own in zip(found, names, strict=True) if own and not by_folder
    }
    pieces, taken = list[Piece](), Counter[str]()
    for (recording, folder, path), own, own_names in zip(found, labels, names, strict=True):
        if isinstance(own, list):
            spans = [span._replace(label=new[span.label]) for span in own]
            pieces += _cut_by_spans(recording, spans, path)
        elif own and own_names and not by_folder:
            boxes = replace(own, label=np.array([new.get(name, "") for name in own.label], object))
            # A box of a class that is left out is no object.
            dropped = [name != "" and not new.get(name) for name in own.label]
            boxes = replace(boxes, xywh=np.where(np.c_[dropped], 0, boxes.xywh))
            pieces += _cut_by_boxes(recording, boxes, new.get(folder or ""), taken)
        elif folder and (folder not in mere_folders or new[folder] in {*of_labels, BACKGROUND}):
            pieces.append(Piece(recording, new[folder], own))
        elif own is not None and not own.is_shown.any():
            pieces.append(Piece(recording, BACKGROUND, own))
        else:
            raise TectumError(
                f"No label names the class of {recording.path}, and its folder is no class. "
                "Label it, or move it to a folder that is named after its class."
            )
    return [piece for piece in pieces if piece.label]


def _read(found: Found) -> _Labels:
    if found.labels is None:
        return None
    return read_spans(found.labels) if is_span_file(found.labels) else read_boxes(found.labels)


def _names(labels: _Labels) -> set[str]:
    if isinstance(labels, EventBoxes):
        return set(labels.label[labels.is_shown].tolist()) - {""}
    return {span.label for span in labels or ()}


def _cut_by_spans(recording: Recording, spans: Sequence[Span], path: object) -> Iterator[Piece]:
    """What lies between the spans is not used."""
    counts = count_events(recording, spans) if spans else np.zeros(0)
    if empty := [span for span, count in zip(spans, counts, strict=True) if not count]:
        problem = (
            f"{path}: {len(empty)} of {len(spans)} spans hold no event, such as "
            f"{empty[0].start_us} to {empty[0].end_us} us."
        )
        if 2 * len(empty) > len(spans):
            raise TectumError(f"{problem} Give them in microseconds, on the recording's own clock.")
        say(problem)
    return (Piece(during(recording, span), span.label) for span in compress(spans, counts))


def _cut_by_boxes(
    recording: Recording, boxes: EventBoxes, folder: str | None, taken: Counter[str]
) -> list[Piece]:
    """A piece lasts until its class has left and another is there.

    The engine names one object at a time. Of several, a piece takes its folder's, or else the one
    with the fewest pieces so far, as `taken` counts them.
    """
    shown, starts = boxes[boxes.is_shown & (boxes.label != "")], list[tuple[int, str]]()
    times, firsts = np.unique(shown.t_us, return_index=True)
    for t_us, here in zip(times.tolist(), np.split(shown.label, firsts[1:]), strict=False):
        if not starts or starts[-1][1] not in here:
            label = min(here, key=lambda name: (name != folder, taken[name], name))
            starts.append((t_us if starts else -_FOR_EVER, label))
            taken[label] += 1
    if len(starts) < 2:
        return [Piece(recording, starts[0][1] if starts else BACKGROUND, boxes)]
    ends = [t_us for t_us, _ in starts[1:]] + [_FOR_EVER]
    spans = [Span(start, end, label) for (start, label), end in zip(starts, ends, strict=True)]
    spans = [
        span for span, count in zip(spans, count_events(recording, spans), strict=True) if count
    ]
    if len(spans) == 1:  # Whole, so that the survey sees if the boxes are on another clock.
        return [Piece(recording, spans[0].label, boxes)]
    return [
        Piece(
            during(recording, span),
            span.label,
            boxes[slice(*np.searchsorted(boxes.t_us, span[:2]))],
        )
        for span in spans
    ]

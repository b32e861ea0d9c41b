"""Objects of no class, so that the detector learns to say "I don't know".

Some are made up. The others are real objects' events, maimed: those have the camera's own grain, so
that only their shape gives them away.
"""

from collections.abc import Callable

import cv2
import numpy as np

from tectum.events.training.scene.reels import MARK

# A stranger is drawn on a square of so many pixels.
_SIDE = 128
_EVENTS = 4000


def made_up(random: np.random.Generator) -> np.ndarray:
    """The events of a few overlapping shapes, as they shift and turn a little."""
    canvas, turn = np.zeros((_SIDE, _SIDE), np.float32), np.exp(2j * np.pi * random.random())
    # Things that people make have their parts in line.
    is_made, outline = random.random() < 0.6, _outline(random, 36)
    for number in range(random.integers(1, 5)):
        if number and random.random() < 0.4:  # A rim.
            outline = outline.mean() + (outline - outline.mean()) * random.uniform(0.6, 0.9)
        elif number:
            outline = _outline(random, 28) * (1 if is_made else np.exp(2j * random.random()))
            outline += complex(random.normal(0, 14), random.normal(0, 1 if is_made else 8))
        placed = outline * turn + _SIDE / 2 * (1 + 1j)
        points = np.column_stack([placed.real, placed.imag]).astype(np.int32)
        cv2.fillPoly(canvas, [points], random.uniform(0.3, 1) * random.choice([-1, 1]))
    grain = cv2.resize(random.normal(0, 1, (24, 24)).astype(np.float32), canvas.shape)
    canvas = cv2.GaussianBlur(canvas * (1 + random.uniform(0, 0.3) * grain), (0, 0), 0.8)
    angle, shift = random.normal(0, 7), random.normal(0, 2, 2)
    motion = (
        cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), angle, 1) + np.c_[np.zeros((2, 2)), shift]
    )
    change = (cv2.warpAffine(canvas, motion, canvas.shape) - canvas).ravel().astype(float)
    strength = np.abs(change) + 1e-9
    places = random.choice(len(change), _EVENTS, p=strength / strength.sum())
    is_wrong = random.random(_EVENTS) < random.uniform(0, 0.5)
    return _marks(places % _SIDE + 1j * (places // _SIDE), (change[places] > 0) ^ is_wrong)


def _outline(random: np.random.Generator, most_radius: float) -> np.ndarray:
    """As complex numbers: a polygon, a blob, or anything from an ellipse to a rectangle."""
    angles, kind = np.linspace(0, 2 * np.pi, 49), random.random()
    corners = np.sort(random.uniform(0, 2 * np.pi, random.integers(3, 9)))
    radii = random.uniform(0.5, 1, len(corners))
    if kind < 0.2:
        angles = corners
    elif kind < 0.45:
        radii = np.interp(angles, corners, radii, period=2 * np.pi)
    else:
        power = random.choice([2, 3, 6, 20])
        radii = (np.abs(np.cos(angles)) ** power + np.abs(np.sin(angles)) ** power) ** (-1 / power)
    along, across = radii * np.cos(angles), radii * np.sin(angles) * random.uniform(0.08, 0.9)
    taper = 1 + along * random.uniform(0, 0.7) * (random.random() < 0.5)
    return (along + 1j * across * taper) * most_radius * random.uniform(0.3, 1)


def maimed(draw: Callable[[], np.ndarray], random: np.random.Generator) -> np.ndarray:
    """`draw` gives a real object's events. They are misshapen, or joined to a part of another's."""
    points, polarity = _centred(draw(), random)
    radius, kind = 1.4 * points.std() + 1, random.integers(6)
    # Along its longest axis, where a change shows most. A cut may go any way.
    axis = np.angle(np.sum(points**2)) / 2 if kind < 4 else random.uniform(0, np.pi)
    turn = np.exp(1j * axis) * random.choice([-1, 1])
    points = lying = points / turn
    along, across = lying.real, lying.imag
    if kind == 0:
        twist = random.uniform(1.2, 2.2) * random.choice([-1, 1])
        points = points * np.exp(1j * twist * np.abs(points) / radius)
    elif kind == 1:
        points = lying + 1j * random.uniform(0.5, 1.2) * along**2 / radius
    elif kind == 2:
        points = along + 1j * across * np.exp(random.uniform(0.6, 1.1) * (along / radius + 0.4))
    elif kind == 3:
        is_thin = across.std() < 0.3 * along.std()
        points = along + 1j * across * random.uniform(2, 3.2) ** (1 if is_thin else -1)
    else:
        other, others = _centred(draw(), random)
        other = other / turn * random.uniform(0.6, 1.2) * radius / (1.4 * other.std() + 1)
        cut = radius * random.uniform(-0.2, 0.5)
        ours, theirs = points.real < cut, other.real > -cut
        points = np.append(
            points[ours], other[theirs] + radius * complex(*random.normal(0, 0.3, 2))
        )
        polarity = np.append(polarity[ours], others[theirs])
    # Upright again, or its angle alone would give it away.
    points = points * turn
    order = random.permutation(len(points))
    return _marks(points[order] - complex(points.real.min(), points.imag.min()), polarity[order])


def _centred(marks: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As complex numbers about their mean."""
    points = marks["x"] + random.random(len(marks)) + 1j * (marks["y"] + random.random(len(marks)))
    return points - points.mean(), marks["p"]


def _marks(points: np.ndarray, polarity: np.ndarray) -> np.ndarray:
    marks = np.zeros(len(points), MARK)
    marks["x"], marks["y"], marks["p"], marks["own"] = points.real, points.imag, polarity, True
    return marks

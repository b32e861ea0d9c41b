"""Still pictures of any depth and channels, as upright 8-bit BGR."""

import functools
from pathlib import Path

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.files.folders import entries
from tectum.progress import say

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".jp2")
MAX_PIXELS = 1 << 28


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def image_files(folder: Path) -> list[Path]:
    return [path for path in entries(folder)[1] if is_image(path)]


def check_pixels(width: int, height: int, origin: object) -> None:
    if width * height > MAX_PIXELS:
        raise TectumError(
            f"{origin} is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Scale it down, or cut it into tiles."
        )


def image_size(path: Path) -> tuple[int, int]:
    """Width and height when upright, from the header alone."""
    from PIL import ExifTags, Image

    Image.MAX_IMAGE_PIXELS = None  # `check_pixels` is the limit.
    try:
        with Image.open(path) as image:
            width, height = image.size
            # Asking a PNG file for its orientation would decode it.
            has_exif = image.format != "PNG" or "exif" in image.info
            is_turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    except PermissionError:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        raise _unreadable(path) from error
    check_pixels(width, height, path)
    return (height, width) if is_turned else (width, height)


def read_image(path: str | Path) -> np.ndarray:
    """Grey becomes three equal channels, 16 bits their top 8, and alpha is left out."""
    path = Path(path)
    image_size(path)
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        raise _unreadable(path) from error
    if image is None:
        raise _unreadable(path)
    if image.dtype == np.uint16:
        if 0 < image.max() < 1 << 12:
            _say_dark(path.parent)
        return (image >> 8).astype(np.uint8)
    if image.dtype != np.uint8:
        raise TectumError(f"{path} has pixels of {image.dtype}. Save it with 8 or 16 bits.")
    return image


@functools.cache
def _say_dark(folder: Path) -> None:
    say(f"A 16-bit picture in {folder} uses 12 bits at most, and is nearly black. Scale it up.")


def _unreadable(path: Path) -> TectumError:
    return TectumError(f"{path} is no picture, or is cut short. Copy it again, or remove it.")

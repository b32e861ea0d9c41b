"""Still pictures of any depth and channels, as upright 8-bit BGR."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.folders import entries
from tectum.video.data.contrast import Contrast, eight_bits

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".jp2")
MAX_PIXELS = 1 << 28


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def image_files(folder: Path) -> list[Path]:
    return [path for path in entries(folder)[1] if path.name.lower().endswith(SUFFIXES)]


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


def read_image(path: str | Path, contrast: Callable[[], Contrast] | None = None) -> np.ndarray:
    """Grey becomes three equal channels, and alpha is left out.

    16 bits get the `contrast` of the pictures that they belong with, or else their own.
    """
    return eight_bits(read_raw(Path(path)), contrast)


def read_raw(path: Path) -> np.ndarray:
    import cv2  # Labels are read without it.

    image_size(path)
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        raise _unreadable(path) from error
    if image is None:
        raise _unreadable(path)
    return _checked(image, path)


def page_count(path: Path) -> int:
    """Of a TIFF stack or an animation. A preview or a pyramid's smaller copy is no page."""
    from PIL import Image

    image_size(path)
    with Image.open(path) as image, suppress(OSError, ValueError, SyntaxError, EOFError, TypeError):
        if image.format in ("TIFF", "PNG", "WEBP") and (count := getattr(image, "n_frames", 1)) > 1:
            size = image.size
            image.seek(1)
            return count if image.size == size else 1
    return 1


def read_pages(path: Path) -> Iterator[np.ndarray]:
    """As `read_raw`, a page at a time."""
    from PIL import Image, ImageSequence

    try:
        with Image.open(path) as image:
            for page in ImageSequence.Iterator(image):
                is_deep = page.mode[0] in "IF"
                pixels = np.asarray(page if is_deep else page.convert("RGB"))
                pixels = pixels.astype(pixels.dtype.newbyteorder("="))
                yield _checked(
                    np.dstack([pixels] * 3) if is_deep else pixels[..., ::-1].copy(), path
                )
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise _unreadable(path) from error


def _checked(image: np.ndarray, path: Path) -> np.ndarray:
    if image.dtype not in (np.uint8, np.uint16):
        raise TectumError(f"{path} has pixels of {image.dtype}. Save it with 8 or 16 bits.")
    return image


def _unreadable(path: Path) -> TectumError:
    return TectumError(f"{path} is no picture, or is cut short. Copy it again, or remove it.")

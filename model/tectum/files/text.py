"""Small text files that people write: lists, names and labels."""

from pathlib import Path

from tectum.errors import TectumError


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TectumError(f"{path} is not UTF-8 text. Save it as that.") from error

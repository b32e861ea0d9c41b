"""Takes the values of a TOML table, and names the key of any mistake."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from tectum.errors import TectumError

_KINDS = {str: "text in quotes", int: "a whole number", dict: "a table"}


class Keys:
    """`table` may have only the `known` keys. `prefix` is its own key, with a dot."""

    def __init__(self, table: Mapping[str, Any], known: Collection[str], prefix: str = "") -> None:
        self.table, self._prefix = table, prefix
        for key in (key for key in table if key not in known):
            near = get_close_matches(key.lower(), known, 1)
            remedy = f"Did you mean `{near[0]}`?" if near else f"Use {', '.join(known)}."
            raise self.mistake(key, f"is unknown. {remedy}")

    def mistake(self, key: str, what: str) -> TectumError:
        return TectumError(f"`{self._prefix}{key}` {what}")

    def get(self, key: str, kind: type, usual: Any = None) -> Any:
        """It must be there, unless it has a `usual` value."""
        value = self.table.get(key, usual)
        if value is None:
            raise self.mistake(key, f"is missing. Give it as {_KINDS[kind]}.")
        if kind is int and isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise self.mistake(key, f"is {value!r}, and must be {_KINDS[kind]}.")
        return value

    def number(self, key: str, least: int, most: int, usual: int | None = None) -> int:
        value = self.get(key, int, usual)
        if not least <= value <= most:
            raise self.mistake(key, f"is {value}, and must be from {least} to {most}.")
        return value

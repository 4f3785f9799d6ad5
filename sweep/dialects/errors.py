"""How a vendor words its errors, beyond the envelope that its writer gives."""

from collections.abc import Mapping
from typing import NamedTuple


class Errors(NamedTuple):
    overflow: str = "The input is too long for the model's context window."
    """Its message for a context overflow."""
    overflow_words: str = "too long"
    """What clients look for in that message."""
    suspended_key: str = ""
    """Its message under a 403, where it quotes the whole `{key}`."""
    codes: Mapping[str, str] = {}
    """By fault, the `error.code` on which its clients act."""
    kind_key: str = ""
    """The key of the error object that holds one of a closed set of kinds."""
    kind_header: str = ""
    """The header that holds it instead."""
    kinds: Mapping[int, tuple[str, ...]] = {}
    """Those that fit a status. 400 and 500 stand for the rest of their classes."""
    event_name: str = ""
    """Its SDKs overlook an error event of any other name."""
    odd_endings: tuple[str, ...] = ()
    """The faults that only this dialect's answers can have."""

    def fitting(self, status: int) -> tuple[str, ...]:
        return self.kinds.get(status) or self.kinds.get(status // 100 * 100, ())

    def headers(self, status: int) -> dict[str, str]:
        kinds = self.fitting(status)
        return {self.kind_header: kinds[0]} if self.kind_header and kinds else {}

"""API keys where none should be. A bare pair has no list of keys, so they are known by their form."""

import re

from sweep.conversation import Reply, Setting
from sweep.dialects.keys import KEY_FIELDS
from sweep.oracle.ledger import Ledger

_KEY = re.compile(r"\b(?:sk-[A-Za-z0-9_-]{16,}|AIza[A-Za-z0-9_-]{30,})")


def without_keys(message: str) -> list[str]:
    """The stretches of a message around the keys in it."""
    return [piece.strip() for piece in _KEY.split(message)]


def is_key_field(setting: Setting) -> bool:
    return str(setting.at[-1]).lower() in KEY_FIELDS if setting.at else False


def report_leaks(ledger: Ledger) -> None:
    target = ledger.target
    if isinstance(target, Reply):
        leaks = [target.error.at] if target.error and _KEY.search(target.error.message) else []
    else:
        leaks = [setting.at for setting in target.unread if is_key_field(setting)]
    for at in leaks:
        what = "reaches a party that should not hold it"
        ledger.add("leaked", "credential.leaked", "credential", what, target=Setting(None, at))  # never shown

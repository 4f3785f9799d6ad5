"""Keeps real keys and local paths out of what is judged and stored.

A key is replaced by a made-up one, the same wherever it stands, so that a leak of it still shows.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

import msgspec

from sweep.dialects.keys import presented_keys
from sweep.plan.probe import TOKEN
from sweep.resources import cache_folder, gateways_folder
from sweep.store.records import Exchange

SHORTEST_SECRET = 8
"""A shorter key, such as `none`, is a placeholder, and masking it would damage ordinary text."""
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_SECRETS_KEPT = 256
_decode_exchange = msgspec.json.Decoder(Exchange).decode


class Masker:
    def __init__(self) -> None:
        self._secrets: dict[str, str] = {}
        self._replacements: list[tuple[bytes, bytes]] = []
        self._paths = _local_paths()
        for name, value in os.environ.items():
            if _SECRET_NAME.search(name) and len(value) >= 2 * SHORTEST_SECRET and not value.startswith("/"):
                self.hide(value, "environment")
        self._compile()

    def hide(self, secret: str, role: str) -> None:
        is_new = secret not in self._secrets and len(self._secrets) < _SECRETS_KEPT
        if is_new and len(secret) >= SHORTEST_SECRET and "canary" not in secret:
            self._secrets[secret] = f"canary-masked-{role}-key"
            self._compile()

    def text(self, text: str) -> str:
        for real, stand_in in self._pairs():
            text = text.replace(real, stand_in)
        return text.encode("utf-8", "backslashreplace").decode()

    def exchange(self, exchange: Exchange, token: str) -> Exchange:
        """A masked copy, with the fixed token in place of the attempt's own."""
        for call in exchange.backend:
            for key in presented_keys(call.path, call.request.headers):
                self.hide(key, "backend")
        encoded = msgspec.json.encode(exchange).replace(token.encode(), TOKEN.encode())
        for real, stand_in in self._replacements:
            encoded = encoded.replace(real, stand_in)
        return _decode_exchange(encoded)

    def _pairs(self) -> list[tuple[str, str]]:
        """Longest first. Some JSON writers escape each slash."""
        plain = self._secrets | self._paths
        escaped = {real.replace("/", "\\/"): stand_in for real, stand_in in plain.items()}
        return sorted((plain | escaped).items(), key=lambda pair: -len(pair[0]))

    def _compile(self) -> None:
        self._replacements = [
            (json.dumps(real, ensure_ascii=False)[1:-1].encode("utf-8", "replace"), stand_in.encode())
            for real, stand_in in self._pairs()
        ]


def _local_paths() -> dict[str, str]:
    """Folders as they would open a path. Short ones such as /tmp are the same on every machine."""
    folders = {
        Path.cwd(): ".",
        Path.home(): "~",
        Path(tempfile.gettempdir()): "[temp]",
        Path(sys.base_prefix): "[python]",
        Path(sys.prefix): "[environment]",
        gateways_folder(): "gateways",
        cache_folder(): "[cache]",
    }
    return {
        f"{folder}{os.sep}": f"{name}/" for folder, name in folders.items() if len(str(folder)) > len("/tmp")
    }

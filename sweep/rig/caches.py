"""Content that gateways store on the mock, for later calls to name."""

import re

from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.store.bodies import json_of, message_of
from sweep.store.records import Call

_KEPT = 256
_TOKEN = re.compile(rb"ref\d{10}", re.IGNORECASE)


class Caches:
    """A name holds the attempt's number, so that a call which holds no other text still finds its attempt."""

    def __init__(self) -> None:
        self._stored: dict[str, tuple[str, Json]] = {}

    def answer(self, method: str, path: str, body: bytes) -> Json:
        """None for a call that is not about stored content. The listing is empty: no attempt shares any."""
        for cache in filter(None, (dialect.content_cache for dialect in DIALECTS.values())):
            # Given another base URL, as in every sweep, a gateway may put it after the model and a colon.
            _, found, rest = path.partition("?")[0].replace(":", "/").partition(f"/{cache.collection}")
            message = message_of({}, body)
            if found and (name := rest.strip("/")):
                return {} if method == "DELETE" else self._stored.get(name, ("", None))[1]
            if found and method == "POST" and isinstance(stored := json_of(message), dict):
                token = max(_TOKEN.findall(body), default=b"stray").decode().lower()
                name = f"{token}x{sum(each.startswith(token) for each in self._stored)}"
                if len(self._stored) >= _KEPT:
                    del self._stored[next(iter(self._stored))]
                self._stored[name] = message.body, cache.describe(name, stored)
                return self._stored[name][1]
            if found:
                return {}
        return None

    def named_by(self, call: Call) -> str:
        """The body that stored what this call names, if anything did."""
        cache = DIALECTS[call.dialect].content_cache
        body = json_of(call.request) if cache and self._stored else None
        return self._stored.get(cache.named_in(body), ("",))[0] if cache and isinstance(body, dict) else ""

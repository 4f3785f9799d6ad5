"""Finding keys and taking them out. No I/O.

The `secrets_in_*` functions find keys by their place or their shape. A `Scrubber` removes the keys that
it was given, wherever they stand, and nothing else.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from sweep.dialects.keys import KEY_FIELDS
from sweep.key_finding import named_keys, shaped_keys

MASK = "[scrubbed]"
SHORTEST_SECRET = 6
"""Anything shorter is a placeholder such as `x` or `EMPTY`; removing it everywhere would ruin the text."""

_SECRET_NAME = re.compile(
    r"(key|token|secret|passw(or)?d|passphrase|credentials?|authori[sz]ation|authentication|cookie"
    r"|(^|[-_.])(auth|jwt|sig|pwd|assertion))$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"(idempotency|cache|websocket|public)[-_]?key$|page[-_]?token$", re.IGNORECASE)
_VAGUE_FIELD = re.compile(
    r"(?<!api)(?<!api[-_])(?<!secret[-_])(?<!access[-_])key$|^token$|^(sig|auth|assertion)$", re.IGNORECASE
)
_SCHEME = re.compile(r"(bearer|basic|token|api-?key|key)\s+", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=://)([^/?#@\s\"\\]+)@")
_PARAMETER = re.compile(r"(?<=[?&;#])([\w.%-]+)=([^&#\s\"'\\<>]+)")

_JSON_FIELD = re.compile(r'(?<!\\)"([\w.-]{1,64})"\s*:\s*(?="((?:[^"\\]|\\.){1,8192})")')


def is_secret_name(name: str) -> bool:
    """Whether a header or a query parameter of this name holds a credential."""
    is_known = name.lower() in KEY_FIELDS or name.lower().endswith("-signature")
    return is_known or bool(_SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name))


def is_secret_field(name: str) -> bool:
    """The same for a body, where a bare `key` or `token` is mostly something else."""
    return is_secret_name(name) and not _VAGUE_FIELD.search(name)


def looks_random(value: str) -> bool:
    """Tells a key from a word or a variable's name."""
    has_digit = any(character.isdigit() for character in value)
    return " " not in value and len(value) >= SHORTEST_SECRET and (has_digit or value.count("-") >= 2)


def scrub_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Credentials masked. A scheme such as `Bearer` stays."""
    scrubber = Scrubber(secrets_in_headers(headers))
    return {
        name: _mask(value) if is_secret_name(name) else scrubber.text(scrub_url(value))
        for name, value in headers.items()
    }


def scrub_url(url: str) -> str:
    """A URL or a path with its password and its secret parameters masked."""

    def parameter(match: re.Match[str]) -> str:
        return f"{match[1]}={MASK}" if is_secret_name(unquote(match[1])) else match[0]

    return _PARAMETER.sub(parameter, _USERINFO.sub(f"{MASK}@", url))


def secrets_in_headers(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if "cookie" in name.lower():
            crumbs = (crumb.partition("=")[2].strip() for crumb in value.split(";"))
            yield from filter(looks_random, crumbs)
        elif is_secret_name(name):
            for part in {value, *value.split(",")}:
                yield from _credential(part.strip())
        else:
            yield from secrets_in_text(value)


def secrets_in_url(url: str) -> Iterator[str]:
    for userinfo in _USERINFO.findall(url):
        yield unquote(userinfo.rpartition(":")[2])
    for name, value in _PARAMETER.findall(url):
        if is_secret_name(unquote(name)):
            yield from (value, unquote(value), unquote_plus(value))
    yield from shaped_keys(url)


def secrets_in_text(text: str) -> Iterator[str]:
    """Keys of well-known shapes, and the values of settings such as `api_key`."""
    yield from shaped_keys(text)
    yield from named_keys(text)
    candidates = [userinfo for userinfo in _USERINFO.findall(text) if ":" not in userinfo]
    for name, value in _PARAMETER.findall(text):
        if is_secret_name(unquote(name)):
            candidates += (value, unquote(value), unquote_plus(value))
    for name, value in _JSON_FIELD.findall(text):
        if ("\\" in value or " " in value) and is_secret_field(name):
            with suppress(ValueError):
                candidates.extend(_credential(json.loads(f'"{value}"')))
    yield from filter(looks_random, candidates)


def scrub_text(text: str) -> str:
    return Scrubber(secrets_in_text(text)).text(text)


class Scrubber:
    """Removes known keys: as they are, escaped for JSON or a URL, or in base64."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        self._spellings: list[str] = []
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        new = {secret for secret in secrets if _can_be_told_from_text(secret)} - self._secrets
        if new:
            self._secrets |= new
            spellings = {*self._spellings, *(spelling for secret in new for spelling in spellings_of(secret))}
            self._spellings = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where keys stand, for a text that arrived in pieces."""
        for spelling in self._spellings:
            if spelling in text:
                yield from (match.span() for match in re.finditer(re.escape(spelling), text))


def _can_be_told_from_text(secret: str) -> bool:
    """Placeholders such as `ollama` or `required` are ordinary words too."""
    is_word = secret.isalpha() and secret.islower() and len(secret) <= 8
    return len(secret) >= SHORTEST_SECRET and not is_word and secret not in MASK and MASK not in secret


def _mask(value: str) -> str:
    scheme = _SCHEME.match(value)
    return (scheme[0] if scheme else "") + MASK


def _credential(value: str) -> Iterator[str]:
    scheme = _SCHEME.match(value)
    secret = value[scheme.end() :] if scheme else value
    yield secret
    if scheme and scheme[1].lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(secret, validate=True).decode().rpartition(":")[2]


@lru_cache(maxsize=512)
def spellings_of(secret: str) -> set[str]:
    raw = secret.encode("utf-8", "replace")
    escaped = json.dumps(secret)[1:-1]
    return {
        secret,
        escaped,
        escaped.replace("/", "\\/"),
        json.dumps(escaped)[1:-1],
        quote(raw, safe=""),
        quote_plus(raw),
        base64.b64encode(raw).decode().rstrip("="),
    }

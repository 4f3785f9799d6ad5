"""What a probe file generates rather than lists: a feature for `each` value, repeats, and `@{words}`."""

import base64
import re
from collections.abc import Mapping
from functools import cache

from sweep.conversation import Json
from sweep.plan.files import MOCK, ROUTE, files

MOST_REPEATS = 1000
_WORD = re.compile(r"@\{([a-z0-9.]+)\}")


def _log(size: int) -> str:
    """No line is like another, so a cut or a swap shows."""
    lines = (f"{n:04d} wind {n * 7 % 41} kn, heading {n * 37 % 360}" for n in range(size // 24))
    return "\n".join(lines)[:size].rstrip()


EDGES: dict[str, Json] = {
    "null": None,
    "false": False,
    "true": True,
    "zero": 0,
    "one": 1,
    "empty": "",
    "padded": "\n  two spaces and a line break at each end  \n",
    "unicode": 'Olá 天気 ⛵🌊 "São Jorge" C:\\logs\\new\t<b>&amp;</b> \u2028 \x1b[0m %s {x} $1',
    "page": _log(3_000),
    "long": _log(32_000),
}


@cache
def _known() -> dict[str, Json]:
    inline = {name: base64.b64encode(content).decode() for name, content in files().items()}
    return EDGES | inline | {"mock": MOCK, "files": MOCK + ROUTE.rstrip("/")}


def generated(file: Json) -> Json:
    """The file with its features written out. What has the wrong shape is left for the schema to refuse."""
    if not isinstance(file, dict) or not isinstance(features := file.get("feature"), list):
        return file
    file = dict(file)
    defaults = file.pop("defaults") if isinstance(file.get("defaults"), dict) else {}
    written: list[Json] = []
    for feature in features:
        written += _variants(defaults | feature) if isinstance(feature, dict) else [feature]
    return file | {"feature": written}


def _variants(feature: dict[str, Json]) -> list[Json]:
    feature = {key: _repeated(part) if key in ("request", "reply") else part for key, part in feature.items()}
    each = feature.pop("each", None)
    if each is None:
        return [_filled(feature, _known())]
    if isinstance(each, list) and all(isinstance(word, str) for word in each):
        each = {word: EDGES.get(word, word) for word in each}
    if not isinstance(each, dict) or not each:
        raise ValueError(f"feature {feature.get('name')!r}: each: give a list of words, or a table of values")
    return [
        _filled(feature, _known() | {"each": word, "value": _filled(value, _known())})
        for word, value in each.items()
    ]


def _repeated(part: Json) -> Json:
    if not isinstance(part, dict) or "repeat" not in part:
        return part
    part = dict(part)
    times = part.pop("repeat")
    if type(times) is not int or not 1 <= times <= MOST_REPEATS:
        raise ValueError(f"repeat: give a number from 1 to {MOST_REPEATS}, not {times!r}")
    for key in ("events", "tools"):
        if isinstance(items := part.get(key), list):
            part[key] = [_filled(item, {"n": str(n)}) for n in range(1, times + 1) for item in items]
    return part


def _filled(value: Json, words: Mapping[str, Json]) -> Json:
    """A string that is one word and nothing else becomes its value, of whatever type."""
    if isinstance(value, dict):
        return {key: _filled(item, words) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, words) for item in value]
    if not isinstance(value, str) or "@{" not in value:
        return value
    if whole := _WORD.fullmatch(value):
        return words.get(whole[1], value)
    return _WORD.sub(lambda found: str(words.get(found[1], found[0])), value)

"""Replacing what people and models wrote, and keeping the structure around it.

Every string is blanked unless its place says that it is structure. Blanking goes character by character and
keeps whitespace, so a text that a gateway joined, split or cut into chunks is blanked alike on both sides,
and two anonymized recordings can still be judged against each other.
"""

import base64
import json
import re
from contextlib import suppress

from msgspec.structs import replace

from sweep.conversation import Json
from sweep.dialects import FEATURE_HEADERS
from sweep.dialects.reading import decode_base64
from sweep.scrub import MASK
from sweep.store.records import Message
from sweep.traffic.frames import Frames, Strand, compact
from sweep.traffic.recording import Recorded
from sweep.traffic.stand_in_media import stand_in_for


def _names(text: str) -> frozenset[str]:
    return frozenset(map(_spelling, text.split()))


def _spelling(key: str) -> str:
    return key.replace("_", "").lower()


_STRUCTURE = _names(
    "type role model model_version object status id call_id tool_call_id tool_use_id item_id response_id "
    "name tool_name namespace tool_choice mode allowed_function_names media_type mime_type "
    "response_mime_type format syntax detail effort reasoning_effort verbosity display think "
    "thinking_level ttl scope keep phase stop_reason finish_reason done_reason reason block_reason code "
    "service_tier include modality modalities response_modalities media_resolution level category "
    "threshold probability created_at truncation keep_alive prompt_cache_retention search_context_size "
    "execution "
)
_STRUCTURE_UNDER = {"reasoning": _names("summary context generate_summary")}
_SCHEMAS = _names(
    "input_schema parameters parameters_json_schema schema response_schema response_json_schema format "
    "output_schema"
)
_SCHEMA_STRUCTURE = _names("type required format $ref $schema property_ordering syntax name")
_SCHEMA_MAPS = _names("properties $defs definitions pattern_properties")
_SCHEMA_DATA = _names("default const example examples")
_ARGUMENTS = _names("arguments args partial_json")
_DATA = _names("metadata client_metadata labels bytes variables user_location")
_DATA_KEYS = frozenset(("output", "result", "content", "error"))
_ENCODED = _names("data file_data images")
_ADDRESSES = _names("url image_url file_url file_uri")
_STREAMED = _ARGUMENTS | _names("text content delta")
_PLAIN_HEADERS = FEATURE_HEADERS | {"content-type", "accept", "user-agent", "retry-after"}

_WORD = re.compile(r"[\w.:/#$@+-]{1,128}", re.ASCII)
_IDENTIFIER = re.compile(r"[A-Za-z_-][\w-]{0,63}", re.ASCII)
_ERROR_MARK = re.compile(r"(\[?(tool )?error\]?:?)?", re.IGNORECASE)
_DATA_URL = re.compile(r"(data:[\w.+/-]*)[^,]*;base64,(.*)", re.DOTALL)
_EXTENSION = re.compile(r"(\.[A-Za-z0-9]{2,4})?$")
_STREAM_SYNTAX = re.compile(r"event: ?[\w.]+\s*$|data: ?\[DONE\]\s*$|data: ?|:|")
_PRIVATE_IN_PATH = re.compile(r"(?<=/projects/)[^/]+|(?<==)(?<![?&]alt=)(?<![?&]beta=)[^&]+")


def anonymize(exchange: Recorded) -> Recorded:
    is_known = bool(exchange.dialect)
    return replace(
        exchange,
        anonymized=True,
        path=_PRIVATE_IN_PATH.sub(lambda match: _blank(match[0]), exchange.path),
        request=_message(exchange.request, is_known, stream=False),
        response=_message(exchange.response, is_known, stream=exchange.stream),
    )


def _message(message: Message, is_known: bool, *, stream: bool) -> Message:
    headers = {
        name: value if name in _PLAIN_HEADERS or value.endswith(MASK) else _blank(value)
        for name, value in message.headers.items()
    }
    if message.binary:
        return Message(headers=headers)
    frames = Frames(message.body)
    strands = [strand for strand in frames.strands() if stream and _is_streamed(strand)]
    wholes = [_text(strand.text, keep_keys=_holds_arguments(strand)) for strand in strands]
    layouts = [strand.pieces for strand in strands]
    frames.rewrite(lambda value: _envelope(value, "", {}, "") if is_known else _data(value))
    for strand, whole, layout in zip(strands, wholes, layouts, strict=True):
        strand.rewrite(whole, layout)
    return Message(headers=headers, body=frames.text(_other_line))


def _is_streamed(strand: Strand) -> bool:
    return len(strand.holders) > 1 and _spelling(str(strand.key)) in _STREAMED


def _holds_arguments(strand: Strand) -> bool:
    return _spelling(str(strand.key)) in _ARGUMENTS or "arguments" in str(strand.holders[0].get("type"))


def _other_line(line: str) -> str:
    syntax = _STREAM_SYNTAX.match(line)
    kept = syntax.end() if syntax else 0
    return line[:kept] + _blank(line[kept:])


def _envelope(value: Json, key: str, holder: dict[str, Json], parent: str) -> Json:
    """`value` stands under `key` in `holder`, which stands under `parent`. Objects change in place."""
    if key in _ARGUMENTS or (key == "input" and isinstance(holder.get(key), dict)):
        return _text(value, keep_keys=True) if isinstance(value, str) else _data(value, keep_keys=True)
    if key in _DATA:
        return _data(value, keep_keys=True)
    if (parent, key) == ("functionresponse", "response"):
        return _data(value)
    if isinstance(value, list):
        return [_envelope(item, key, holder, parent) for item in value]
    if isinstance(value, dict):
        if key in _SCHEMAS:
            return _schema(value, "")
        value.update({name: _envelope(child, _spelling(name), value, key) for name, child in value.items()})
        return value
    return _envelope_string(value, key, holder, parent) if isinstance(value, str) else value


def _envelope_string(value: str, key: str, holder: dict[str, Json], parent: str) -> str:
    names_a_speaker = key == "name" and holder.get("role") not in (None, "tool", "function")
    is_structure = key in _STRUCTURE or key in _STRUCTURE_UNDER.get(parent, ())
    if is_structure and not names_a_speaker and _WORD.fullmatch(value):
        return value
    if key in _ENCODED | _ADDRESSES and (data_url := _DATA_URL.fullmatch(value)):
        return f"{data_url[1]};base64,{_media(data_url[2])}"
    if key in _ENCODED and holder.get("type") not in ("text", "redacted_thinking"):
        return _media(value)
    if key in _ADDRESSES and value:
        return f"https://anonymized.invalid/file{_extension(value.partition('?')[0])}"
    if key == "filename":
        return _blank(value.removesuffix(_extension(value))) + _extension(value)
    return _text(value)


def _schema(value: Json, key: str) -> Json:
    if key in _SCHEMA_DATA:
        return _data(value, keep_keys=True)
    if key == "enum" and isinstance(value, list):
        return _distinct([_blank(item) if isinstance(item, str) else item for item in value])
    if isinstance(value, list):
        return [_schema(item, key) for item in value]
    if isinstance(value, dict):
        is_map = key in _SCHEMA_MAPS
        return {name: _schema(child, "" if is_map else _spelling(name)) for name, child in value.items()}
    return _blank(value) if isinstance(value, str) and key not in _SCHEMA_STRUCTURE else value


def _data(value: Json, *, keep_keys: bool = False) -> Json:
    """Arguments and results: nothing in them is structure, but for the names of a tool's parameters."""
    if isinstance(value, dict):
        kept = [name in _DATA_KEYS or (keep_keys and _IDENTIFIER.fullmatch(name)) for name in value]
        names = _distinct([name if keep else _blank(name) for name, keep in zip(value, kept, strict=True)])
        return dict(zip(names, (_data(child, keep_keys=keep_keys) for child in value.values()), strict=True))
    if isinstance(value, list):
        return [_data(item, keep_keys=keep_keys) for item in value]
    if isinstance(value, str):
        return _text(value)
    return value if value is None or isinstance(value, bool) else 1


def _text(text: str, *, keep_keys: bool = False) -> str:
    """A text that is JSON stays JSON, since gateways parse it."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return compact(_data(json.loads(text), keep_keys=keep_keys))
    mark = _ERROR_MARK.match(text)
    kept = mark.end() if mark else 0
    return text[:kept] + _blank(text[kept:])


def _blank(text: str) -> str:
    """`=` stays, so that a signature is still base64."""
    return re.sub(r"[^\s=]", "x", text)


def _media(encoded: str) -> str:
    content = decode_base64(encoded) or b""
    stand_in = stand_in_for(content)
    if stand_in is None:
        try:
            stand_in = _text(content.decode()).encode()
        except UnicodeDecodeError:
            stand_in = bytes(48)
    return base64.b64encode(stand_in).decode()


def _extension(name: str) -> str:
    match = _EXTENSION.search(name)
    return match[0] if match else ""


def _distinct(items: list[Json]) -> list[Json]:
    """Blanked strings of one length would otherwise be the same key, or the same enum value."""
    seen: dict[str, int] = {}
    numbered = []
    for item in items:
        if isinstance(item, str):
            seen[item] = seen.get(item, 0) + 1
            numbered.append(item if seen[item] == 1 else f"{item}{seen[item]}")
        else:
            numbered.append(item)
    return numbered

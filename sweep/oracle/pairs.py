"""The pair format: one JSON object a line, each judged on its own."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sweep.conversation import Json
from sweep.dialects import WIRE_DIALECTS
from sweep.dialects.framing import stream_text
from sweep.dialects.jsontext import dump
from sweep.errors import InputError
from sweep.oracle.finding import Judgement
from sweep.oracle.judge import KINDS, judge
from sweep.oracle.named_backends import judge_for, named_backend
from sweep.oracle.payloads import MOST_BYTES, Payload, is_too_deep, refuse_unread, too_deep, too_large
from sweep.oracle.saved_payloads import payload_from_saved
from sweep.saved.documents import documents, items

_SIDES = ("source", "target")


@dataclass(slots=True)
class JudgedPair:
    """Has a `judgement`, or else the `problem` that kept it from being read."""

    id: Json
    judgement: Judgement | None = None
    problem: str = ""


def judge_lines(lines: Iterable[str], name: str, target_model: str = "") -> Iterator[JudgedPair]:
    for document in items(documents(lines, name)):
        pair, place = document.value, f"{name}, {document.place}"
        try:
            if len(document.text) > MOST_BYTES:
                raise too_large(place)
            if is_too_deep(pair, document.text):
                raise too_deep(place)
            if problem := document.problem or _problem(pair):
                raise InputError(f"{place}: {problem}")
            yield JudgedPair(_id_of(pair), _judge(pair, place, target_model))
        except InputError as error:
            yield JudgedPair(_id_of(pair), problem=str(error))


def _id_of(pair: Json) -> Json:
    return pair.get("id") if type(pair) is dict else None


def _judge(pair: Json, place: str, target_model: str) -> Judgement:
    """The bodies are taken as on the wire, unless the source shows that they were saved by hand."""
    kind, source, target = pair["kind"], pair["source"], pair["target"]
    origin, backend = (
        named_backend(pair[side]["dialect"], f"{place}: {side}.dialect", or_file=False) for side in _SIDES
    )
    source = source | {"dialect": origin.dialect} if origin else source
    target = target | {"dialect": backend.dialect} if backend else target

    def judged(bodies: Sequence[Json]) -> Judgement:
        if backend and kind == "request":
            return judge_for(backend, source["dialect"], bodies[0], bodies[1], target_model)
        return judge(
            kind, source["dialect"], bodies[0], target["dialect"], bodies[1], target_model=target_model
        )

    def saved(side: str) -> Json:
        body = pair[side]["body"]
        return payload_from_saved(
            body if type(body) is str else dump(body), f"{place}, {side}.body", kind
        ).body

    def refuse(body: Json) -> None:
        text = stream_text(body) if kind == "stream" else body
        refuse_unread(Payload(f"{place}, source.body", text, kind, []), source["dialect"])

    def is_readable(body: Json) -> bool:
        with suppress(InputError):
            refuse(body)
            return True
        return False

    if type(source["body"]) is (str if kind == "stream" else dict) and is_readable(source["body"]):
        is_listed = kind == "stream" and type(target["body"]) is list
        return judged([source["body"], saved("target") if is_listed else target["body"]])
    refuse(body := saved("source"))
    return judged([body, saved("target")])


def _problem(pair: Json) -> str | None:
    if type(pair) is not dict:
        return "a pair must be a JSON object with kind, source and target"
    if pair.get("kind") not in KINDS:
        return f"kind must be one of {', '.join(KINDS)}"
    for key in _SIDES:
        side = pair.get(key)
        if type(side) is not dict or "body" not in side:
            return f"{key} must be an object with dialect and body"
        if type(side.get("dialect")) is not str:
            return f"{key}.dialect must be one of {', '.join(WIRE_DIALECTS)}, or a backend"
        if pair["kind"] == "stream" and type(side["body"]) not in (str, list):
            return f"{key}.body must be the raw text of the stream, or a list of its events"
    if pair["kind"] != "stream" and type(pair["source"]["body"]) not in (dict, str):
        return f"source.body must be the {pair['kind']} as a JSON object"
    return None

"""The pair format: one JSON object a line, each judged on its own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sweep.conversation import Json
from sweep.dialects import WIRE_DIALECTS
from sweep.errors import InputError
from sweep.oracle.finding import Judgement
from sweep.oracle.judge import KINDS, judge
from sweep.oracle.payloads import MOST_BYTES, parse_within_limits, too_large


@dataclass(slots=True)
class JudgedPair:
    """Has a `judgement`, or else the `problem` that kept it from being read."""

    id: Json
    judgement: Judgement | None = None
    problem: str = ""


def judge_lines(lines: Iterable[str | InputError], name: str, target_model: str = "") -> Iterator[JudgedPair]:
    for number, line in enumerate(lines, 1):
        pair = None
        try:
            if isinstance(line, InputError):
                raise line
            if len(line) > MOST_BYTES:
                raise too_large(f"{name}, line {number}")
            if not (line := line.lstrip("\ufeff").rstrip()):
                continue
            pair = parse_within_limits(line, name, number)
            yield JudgedPair(_id_of(pair), _judge(pair, name, number, target_model))
        except InputError as error:
            yield JudgedPair(_id_of(pair), problem=str(error))


def _id_of(pair: Json) -> Json:
    return pair.get("id") if type(pair) is dict else None


def _judge(pair: Json, name: str, number: int, target_model: str) -> Judgement:
    if problem := _problem(pair):
        raise InputError(f"{name}, line {number}: {problem}")
    source, target = pair["source"], pair["target"]
    return judge(
        pair["kind"],
        source["dialect"],
        source["body"],
        target["dialect"],
        target["body"],
        target_model=target_model,
    )


def _problem(pair: Json) -> str | None:
    if type(pair) is not dict:
        return "a pair must be a JSON object with kind, source and target, on one line"
    if pair.get("kind") not in KINDS:
        return f"kind must be one of {', '.join(KINDS)}"
    for key in ("source", "target"):
        side = pair.get(key)
        if type(side) is not dict or "body" not in side:
            return f"{key} must be an object with dialect and body"
        if side.get("dialect") not in WIRE_DIALECTS:
            return f"{key}.dialect must be one of {', '.join(WIRE_DIALECTS)}"
        if pair["kind"] == "stream" and type(side["body"]) is not str:
            return f"{key}.body must be the raw text of the stream, as a string"
    if pair["kind"] != "stream" and type(pair["source"]["body"]) is not dict:
        return f"source.body must be the {pair['kind']} as a JSON object"
    return None

"""The ways in which real servers send one and the same answer. See docs/reference/probes.md."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import pairwise

from sweep.conversation import Json, Reasoning, Reply, Text, ToolCall


def _unedited(body: Json) -> Json:
    return body


@dataclass(frozen=True, slots=True)
class StreamStyle:
    """A plain reply follows the options that are about fields, and ignores those about chunks.

    An option that is set must show, or the writer refuses. `habits` name further options, which are played
    only where they can be and where no option that is set stands against them. `edit` changes the plain
    reply before it is sent, or cut into a stream.
    """

    # The bytes
    paced: bool = False
    split_character: bool = False
    split_events: bool = False
    comments: bool = False
    crlf: bool = False
    no_space: bool = False
    no_done: bool = False
    extra_done: bool = False
    no_event_names: bool = False
    empty_frames: bool = False

    # The chunks
    small_pieces: bool = False
    one_chunk: bool = False
    content_in_finish: bool = False
    bare_finish: bool = False
    empty_finish: bool = False
    blank_finish: bool = False
    finish_twice: bool = False
    reasoning_with_text: bool = False
    late_reasoning: bool = False
    early_call: bool = False
    text_after_calls: bool = False
    empty_deltas: bool = False
    no_deltas: bool = False
    filter_chunks: bool = False
    pings: bool = False
    empty_choices: bool = False
    unknown_events: bool = False
    early_event: bool = False
    early_finish: bool = False
    empty_final_output: bool = False
    only_final_output: bool = False
    no_openings: bool = False
    no_start: bool = False
    changing_ids: bool = False
    repeated_role: bool = False
    no_role: bool = False

    # The calls
    split_escape: bool = False
    interleave_calls: bool = False
    whole_calls: bool = False
    calls_together: bool = False
    late_name: bool = False
    repeated_name: bool = False
    blank_name: bool = False
    one_call_index: bool = False
    no_call_index: bool = False
    calls_from_one: bool = False
    no_call_ids: bool = False
    same_call_ids: bool = False
    changing_call_ids: bool = False
    cut_arguments: bool = False
    stop_for_calls: bool = False

    # The fields
    null_fields: bool = False
    empty_fields: bool = False
    sparse_fields: bool = False
    unknown_fields: bool = False
    no_annotations: bool = False
    reasoning_key: bool = False
    both_reasoning_keys: bool = False
    signed_thoughts: bool = False

    # The usage
    trailing_usage: bool = False
    running_usage: bool = False
    usage_in_finish: bool = False
    usage_twice: bool = False
    bare_usage: bool = False
    growing_usage: bool = False
    no_usage: bool = False

    habits: frozenset[str] = frozenset()
    edit: Callable[[Json], Json] = _unedited


PLAIN = StreamStyle()
STYLES = tuple(field.name for field in fields(StreamStyle) if field.default is False)
ANY_FRAMING = ("paced", "split_character", "split_events", "small_pieces")
EVENT_FRAMING = ("comments", "no_space")

_CUT_CALLS = {
    "split_escape",
    "interleave_calls",
    "late_name",
    "repeated_name",
    "blank_name",
    "changing_call_ids",
}
_RIVALS = (
    (_CUT_CALLS, {"whole_calls", "calls_together", "one_chunk", "one_call_index", "no_call_index"}),
    ({"no_call_ids", "same_call_ids"}, {"one_call_index", "no_call_index"}),
    ({"small_pieces", "reasoning_with_text", "text_after_calls", "bare_finish"}, {"one_chunk"}),
    ({"running_usage", "usage_in_finish", "finish_twice"}, {"no_usage"}),
    ({"finish_twice", "usage_twice", "bare_usage"}, {"usage_in_finish", "one_chunk", "no_usage"}),
    ({"growing_usage"}, {"usage_in_finish", "null_fields", "sparse_fields"}),
    ({"null_fields", "empty_fields"}, {"sparse_fields"}),
    ({"only_final_output"}, {"empty_final_output", "no_openings", "changing_ids"}),
    ({"repeated_role"}, {"no_role"}),
    ({"no_call_ids"}, {"same_call_ids"}),
    ({"calls_from_one"}, {"one_call_index", "no_call_index"}),
    ({"reasoning_key"}, {"both_reasoning_keys"}),
)
"""An option on one side would undo one on the other."""


def unshown(reply: Reply) -> set[str]:
    """The options that would make no difference to this reply."""
    calls = [event for event in reply.events if isinstance(event, ToolCall)]
    kinds = [type(event) for event in reply.events]
    needs = {
        "split_escape": any("\\" in json.dumps(call.arguments, ensure_ascii=False) for call in calls),
        "whole_calls late_name repeated_name blank_name no_call_index calls_from_one": calls,
        "no_call_ids changing_call_ids cut_arguments stop_for_calls": calls,
        "early_call": calls and len(kinds) > len(calls),
        "interleave_calls calls_together one_call_index same_call_ids": len(calls) > 1,
        "text_after_calls": calls and Text in kinds,
        "reasoning_with_text late_reasoning": (Reasoning, Text) in pairwise(kinds),
        "reasoning_key both_reasoning_keys signed_thoughts": Reasoning in kinds,
        "trailing_usage running_usage usage_in_finish finish_twice": reply.usage,
        "usage_twice bare_usage growing_usage": reply.usage,
    }
    return {option for options, shows in needs.items() if not shows for option in options.split()}


def with_habits(style: StreamStyle, possible: set[str]) -> StreamStyle:
    """The style with those of its habits set that are `possible`, and undo nothing."""
    if not style.habits:
        return style
    chosen = {option for option in STYLES if getattr(style, option)}
    undoing = {
        option for pair in _RIVALS for one, other in (pair, pair[::-1]) if one & chosen for option in other
    }
    options: dict[str, Json] = dict.fromkeys((style.habits & possible) - undoing, True)
    return replace(style, **options)

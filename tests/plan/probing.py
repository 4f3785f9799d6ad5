"""The shipped probes, as the tests walk through them."""

import json
from functools import cache

from sweep.dialects import DIALECTS
from sweep.families import load_catalog

OFF_TYPE = frozenset(
    [
        "fields.sparse",
        "fields.unknown",
        "events.unknown",
        "events.empty_final_output",
        "events.only_final_output",
        "events.no_openings",
        "events.no_start",
        "events.changing_ids",
        "stop_reason.max_tokens.no_message",
        "usage.no_output",
        "chunks.no_choices",
        "role.absent",
        "role.repeated",
        "tool_use.id.absent",
        "tool_use.id.repeated",
        "tool_use.input.absent",
        "tool_use.input.object",
        "tool_use.name.repeated",
        "tool_use.index.repeated",
        "tool_use.index.absent",
        "tool_use.index.from_one",
        "tool_use.whole",
        "tool_use.type.absent",
        "stop_reason.unknown",
        "chunks.blank_finish",
        "framing.empty_data",
        "events.unknown.first",
        "chunks.finish_in_each",
        "chunks.no_delta",
        "usage.no_choices",
        "tool_use.id.changing",
        "thinking.unsigned",
        "events.no_deltas",
    ]
)
"""Answers that real servers give, though some vendor's types or accumulator do not allow for them."""


def is_off_type(probe):
    if probe.script.fault == "failed-finish":
        return True
    if probe.script.style.cut_arguments:  # a plain reply cannot hold them
        return True
    return probe.family in ("reply", "stream") and not OFF_TYPE.isdisjoint(probe.features)


def space_of(family, dialect):
    return load_catalog().space(family, dialect, dialect)


@cache
def probes_of(space, dialect):
    """Each feature alone and with those that share its probe, and each row of the pairwise array."""
    rows = dict.fromkeys(
        [
            *map(space.alone, space.features),
            *space.first_rows(space.features),
            *space.streamed_rows(space.features),
            *space.rows(2),
        ]
    )
    return [space.probe(row, DIALECTS[dialect].default_model) for row in rows]


@cache
def sharing_features():
    families = load_catalog()._families.values()
    return {(family.name, e.feature.name) for family in families for e in family.entries if e.feature.shares}


def shares_a_probe(space, feature):
    return (space.family, feature) in sharing_features()


def plain_reply(probe, dialect):
    return DIALECTS[dialect].writer.reply(
        probe.script.reply, DIALECTS[dialect].default_model, probe.script.style
    )


def stream_writes(probe, dialect):
    return DIALECTS[dialect].writer.stream(
        probe.script.reply, DIALECTS[dialect].default_model, probe.script.style
    )


def judged_payload(probe, dialect):
    """What the oracle reads as the source."""
    if probe.family == "request":
        return json.loads(probe.body)
    if probe.family == "stream":
        return b"".join(stream_writes(probe, dialect)).decode()
    return plain_reply(probe, dialect)

"""The shipped probes, as the tests walk through them."""

import json

from sweep.dialects import DIALECTS
from sweep.families import load_catalog


def space_of(family, dialect):
    return load_catalog().space(family, dialect, dialect)


def probes_of(space, dialect):
    """Each feature alone, and each row of the pairwise array."""
    rows = dict.fromkeys([*map(space.alone, space.features), *space.rows(2)])
    return [space.probe(row, DIALECTS[dialect].default_model) for row in rows]


def plain_reply(probe, dialect):
    return DIALECTS[dialect].writer.reply(probe.script.reply, DIALECTS[dialect].default_model)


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

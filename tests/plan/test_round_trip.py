"""Every round-trip feature can pass and can fail, and its damage is charged to it."""

import json
from dataclasses import replace

import pytest

from sweep.conversation import Reasoning, Request, Text, Tool, ToolCall
from sweep.dialects import DIALECTS, WIRE_DIALECTS
from sweep.families import load_catalog
from sweep.families.round_trip import assess_round_trip
from sweep.store.records import LOSSES, Call, Exchange, Message, Terms
from tests.plan.probing import probes_of

each_backend = pytest.mark.parametrize("backend", WIRE_DIALECTS)


def first_call(**changes):
    def damage(events):
        call = next(event for event in events if isinstance(event, ToolCall))
        return [replace(event, **changes) if event is call else event for event in events]

    return damage


def without(is_lost):
    return lambda events: [event for event in events if not is_lost(event)]


def resigned(events):
    return [replace(each, signature="b3RoZXI=") if isinstance(each, Reasoning) else each for each in events]


# What happens to the assistant's turn on its way back.
IN_SWEEPS = (
    "tool_use.second_round",
    "tool_use.streamed",
    "tool_use.id.punctuation.streamed",
    "tools.name.long.streamed",
    "tool_use.signature.streamed",
    "thinking.streamed",
)
"""tests/sweeps/test_kinds.py and test_variations.py damage them."""
DAMAGE = {
    "tool_use": first_call(arguments={"city": "Madrid"}),
    "tool_use.id": first_call(id="call_other"),
    "tool_use.id.punctuation": first_call(id="call_other"),
    "tools.name.long": first_call(name="get_weather"),
    "tool_use.parallel": lambda events: events[:-1],
    "tool_use.text_before": without(lambda event: isinstance(event, Text)),
    "tool_use.signature": first_call(traits={}),
    "thinking": without(lambda event: isinstance(event, Reasoning)),
    "thinking.signature": resigned,
    "tool_use.same_tool": lambda events: events[:-1],
    "tool_use.input.empty": lambda events: events[:-1],
    "tool_use.input.edges": lambda events: [*events[:-1], replace(events[-1], arguments={"station": 0})],
    "tool_use.signature.long": first_call(traits={}),
    "thinking.signature.long": resigned,
    "thinking.second_block": lambda events: [events[0], *events[2:]],
    "redacted_thinking": without(lambda event: isinstance(event, Reasoning)),
}


def space_of(backend):
    """An Anthropic client meets every feature of every backend."""
    return load_catalog().space("round-trip", "anthropic", backend)


def relayed(dialect, request, reply):
    bodies = {"request": Message(body=json.dumps(request)), "response": Message(body=json.dumps(reply))}
    call = Call(path="/", dialect=dialect, status=200, **bodies)
    return Exchange(client=call, backend=[call])


def shortened(reply):
    """Tool names as a gateway must forward them."""
    events = [replace(e, name=e.name[:64]) if isinstance(e, ToolCall) else e for e in reply.events]
    return replace(reply, events=events)


def losses(probe, backend, damage=list):
    """Both turns through a relay, whose second request holds the damaged turn."""
    writer, script = DIALECTS[backend].writer, shortened(probe.script.reply)
    names = dict.fromkeys(event.name for event in script.events if isinstance(event, ToolCall))
    tools = [Tool(name=name, description="A tool.", schema={"type": "object"}) for name in names]
    request = writer.request(Request(events=[Text(author="user", text="Weather?")], tools=tools, model="m"))
    issued, returned = (
        writer.reply(replace(script, events=e), "m") for e in (script.events, damage(script.events))
    )
    turns = [request, writer.next_turn(request, returned, "Done.")]
    exchanges = [relayed(backend, turn, issued) for turn in turns]
    # OpenAI's own Chat models show no reasoning, and need none back.
    terms = Terms(owners=dict(probe.owners), backend="deepseek" if backend == "openai-chat" else "")
    findings = assess_round_trip(exchanges, terms).findings
    return [finding for finding in findings if finding.outcome in LOSSES or (terms.backend and finding.owner)]


@each_backend
def test_a_faithful_relay_passes(backend):
    for probe in probes_of(space_of(backend), backend):
        assert losses(probe, backend) == [], probe.id


@each_backend
def test_damage_is_charged_to_the_feature_and_to_no_other(backend):
    space = space_of(backend)
    for feature in (name for name in space.features if name not in IN_SWEEPS):
        found = losses(space.probe(space.alone(feature), "m"), backend, DAMAGE[feature])
        assert {finding.owner for finding in found} - {""} == {feature}


def test_every_feature_is_damaged_somewhere():
    features = {feature for backend in WIRE_DIALECTS for feature in space_of(backend).features}
    assert features == {*DAMAGE, *IN_SWEEPS}

"""Which answers a backend sends, and what it leaves out of one that the forwarded request did not allow."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from sweep.backends.registry import backend_named
from sweep.backends.rules import Rules, rules_for_call
from sweep.backends.schema import Part
from sweep.conversation import Event, Json, Reasoning, Reply, Request, Setting, Text, ToolCall
from sweep.dialects import DIALECTS

IN_PLACE_OF_CALLS = "There is no tool that I may call."
_PLAYING = ("reply", "stream", "live", "round-trip", "fault")
"""A bare name in `never` is of these families, as a feature of a request may have the same one."""


def answers_of(
    family: str,
    backend: str,
    dialect: str,
    model: str,
    quirks: Mapping[str, str],
    vendor_only: frozenset[str] = frozenset(),
) -> tuple[frozenset[str], dict[str, str]]:
    """The features that a route never meets, and the `quirks` that it meets only from another server.

    People put any compatible server on a dialect's default route. A named backend is that server alone.
    """
    facts = rules_for_call(backend, dialect, model).sends
    names = (name for fact in facts for name in fact.never if family in _PLAYING or ":" in name)
    never = {name.removeprefix(f"{family}:") for name in names}
    own = {feature for fact in facts for feature in fact.quirks}
    if not backend_named(backend).default:
        never |= vendor_only - own
    foreign = {feature: who for feature, who in quirks.items() if feature not in own}
    if backend_named(backend).default and DIALECTS[dialect].is_imitated:
        return frozenset(never - foreign.keys()), foreign
    return frozenset(never | foreign.keys()), {}


def asks_for_usage(body: Json) -> bool:
    options = body.get("stream_options") if type(body) is dict else None
    return type(options) is dict and options.get("include_usage") is True


def withheld_parts(rules: Rules, body: Json, reply: Reply, *, stream: bool) -> frozenset[Part]:
    """The request is read only for a reply that depends on it."""
    kinds = {Reasoning if "signature" in event.traits else type(event) for event in reply.events}
    is_plain = kinds.isdisjoint((Reasoning, ToolCall)) and "reasoning" not in reply.usage and not reply.extras
    request = Request() if is_plain else rules.dialect.reader.request(body)
    values = {name: setting.value for name, setting in request.controls.items()}
    is_asked: dict[Part, bool] = {
        "stream-usage": asks_for_usage(body),
        "reasoning": rules.reasons(request),
        "reasoning-text": shows_reasoning(request),
        "calls": bool(request.tools) and values.get("tool_choice", {}).get("mode") != "none",
        "logprobs": bool(values.get("logprobs")),
    }
    return frozenset(
        fact.part
        for fact in rules.given(request).sends
        if fact.part and (fact.comes == "never" or not is_asked.get(fact.part, True))
        if stream or fact.part != "stream-usage"
    )


def shows_reasoning(request: Request) -> bool:
    display = request.controls.get("reasoning_display")
    return display is not None and display.value != "omitted"


def without(reply: Reply, parts: Collection[Part]) -> tuple[Reply, dict[str, str]]:
    """The rest of the reply, and the part that took each path of the whole one."""
    gone: dict[str, str] = {}
    events = [
        kept
        for index, event in enumerate(reply.events)
        if (kept := _rest_of(event, f"events[{index}]", parts, gone))
    ]
    usage, extras, stop = dict(reply.usage), dict(reply.extras), reply.stop
    if "calls" in gone.values():
        stop = Setting("end") if stop and stop.value == "tool" else stop
        if not any(isinstance(event, Text) for event in events):
            events.append(Text(author="assistant", text=IN_PLACE_OF_CALLS))
    if "reasoning" in parts and "reasoning" in usage:
        del usage["reasoning"]
        gone["usage.reasoning"] = "reasoning"
    if "stream-usage" in parts and usage:
        gone["usage"], usage = "stream-usage", {}
    if "logprobs" in parts and "logprobs" in extras:
        del extras["logprobs"]
        gone["extras.logprobs"] = "logprobs"
    return (replace(reply, events=events, usage=usage, extras=extras, stop=stop) if gone else reply), gone


def _rest_of(event: Event, path: str, parts: Collection[Part], gone: dict[str, str]) -> Event | None:
    if isinstance(event, ToolCall) and "calls" in parts:
        gone[path] = "calls"
    elif isinstance(event, Reasoning) and "reasoning" in parts:
        gone[path] = "reasoning"
    elif isinstance(event, Reasoning) and "reasoning-text" in parts and event.text:
        gone[f"{path}.text" if event.signature else path] = "reasoning-text"
        return replace(event, text="") if event.signature else None
    elif "signature" in event.traits and "reasoning" in parts:
        gone[f"{path}.signature"] = "reasoning"
        return replace(
            event, traits={name: each for name, each in event.traits.items() if name != "signature"}
        )
    else:
        return event
    return None

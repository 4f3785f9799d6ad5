"""The rules about a request's controls."""

from collections.abc import Callable
from dataclasses import replace

from sweep.conversation import Json, Request, Setting
from sweep.dialects.jsontext import dump
from sweep.oracle.block_traits import compare_breakpoints
from sweep.oracle.finding import Outcome
from sweep.oracle.ledger import Ledger
from sweep.oracle.reasoning import REASONING_CONTROLS, compare_reasoning
from sweep.oracle.schemas import compare_schemas
from sweep.oracle.tools import is_narrowed
from sweep.oracle.values import same_json

_RULE = "control.value"
DEFAULTS: dict[str, Json] = {
    "n": 1,
    "stream": False,
    "logprobs": False,
    "top_logprobs": 0,
    "parallel_tool_calls": True,
    "tool_choice": {"mode": "auto"},
    "service_tier": "auto",
    "modalities": ["text"],
    "verbosity": "medium",
    "truncation": "disabled",
    "background": False,
    "output_strict": False,
    "speed": "standard",
    "reasoning_context": "auto",
    "reasoning_tier": "standard",
    "truncate": True,
    "shift": True,
}
"""Values that may be written out or left out."""
# They may be left out for a target that defaults to them. Adding one is an invention.
_SAMPLING_DEFAULTS = {"temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_ANY_OBJECT = ({"type": "object"}, {"type": "object", "additionalProperties": True})
_CONTEXT_CONTROLS = ("context_management", "context_compaction")
_TIER_SPELLINGS = {"standard_only": "standard", "default": "standard", "unspecified": "auto"}


class _Control:
    def __init__(self, ledger: Ledger, key: str, source: Request, target: Request) -> None:
        self.ledger, self.key, self.name = ledger, key, f"controls.{key}"
        self.request, self.translation = source, target
        self.source, self.target = source.controls.get(key), target.controls.get(key)

    def is_default(self, setting: Setting | None) -> bool:
        return setting is None or (self.key in DEFAULTS and same_json(setting.value, DEFAULTS[self.key]))

    def plainly(self, rule: str = _RULE) -> None:
        if not (self.is_default(self.source) and self.is_default(self.target)):
            self.ledger.setting(rule, self.name, self.name, self.source, self.target)

    def boundary(self, what: str, rule: str = _RULE) -> None:
        assert self.source is not None
        self.ledger.boundary(rule, self.name, what, self.name, self.source, self.target)


def compare_controls(ledger: Ledger, source: Request, target: Request) -> None:
    keys = {**source.controls, **target.controls}
    for key in keys:
        one, other = source.controls.get(key), target.controls.get(key)
        if one and other and not other.foreign and key != "tool_choice" and same_json(one.value, other.value):
            continue
        if key not in REASONING_CONTROLS:
            _SPECIAL.get(key, _Control.plainly)(_Control(ledger, key, source, target))
    if not REASONING_CONTROLS.isdisjoint(keys):
        compare_reasoning(ledger, source.controls, target.controls)


def _sampling(control: _Control) -> None:
    default = _SAMPLING_DEFAULTS[control.key]
    left_out = control.source and control.target is None and same_json(control.source.value, default)
    if not (left_out and control.key in control.ledger.target_traits.sampling_defaults):
        control.plainly()


def _max_tokens(control: _Control) -> None:
    if control.source or not control.ledger.target_traits.requires_max_tokens:
        control.plainly()


def _stream(control: _Control) -> None:
    ledger = control.ledger
    one, other = control.source or Setting(False), control.target or Setting(False)
    is_in_path = ledger.source_dialect.endpoint.actions or ledger.target_dialect.endpoint.actions
    if not is_in_path and one.value != other.value:
        ledger.changed(_RULE, control.name, control.name if control.source else "", one, other)


def _store(control: _Control) -> None:
    """A transport option, but a provider that keeps the conversation was not asked to."""
    ledger, source, target = control.ledger, control.source, control.target
    is_default = source is None and (
        ledger.source_traits.stores_unasked or ledger.target_traits.stores_unasked
    )
    # The client's wish is all that keeps a service from its habit. A bare pair names no service.
    is_against_habit = source is not None and source.value != ledger.target_traits.stores_unasked
    is_wished = is_against_habit and ledger.same_dialect and ledger.has_backend
    if is_wished or (target and target.value and not is_default):
        control.plainly()


def _stop_sequences(control: _Control) -> None:
    ledger, source, target = control.ledger, control.source, control.target
    if source is None or target is None:
        control.plainly()
        return
    wanted, kept = set(source.value), set(target.value)
    most = ledger.target_traits.most_stop_sequences
    if kept < wanted and most and len(kept) >= most:
        control.boundary(f"has lost the sequences after the first {most}")
    elif kept < wanted:
        native = ledger.place(control.name)
        ledger.add(
            "dropped", _RULE, control.name, "has lost a sequence", control.name, source, target, native
        )
    elif kept > wanted:
        ledger.add("invented", _RULE, control.name, "has gained a sequence", control.name, source, target)
    elif kept != wanted:
        control.plainly()


def _choice(setting: Setting | None, request: Request, renamed: dict[str, str]) -> Setting | None:
    """With the names in one order, and without them where they bar no tool."""
    if setting is None or "names" not in setting.value:
        return setting
    names = sorted({renamed.get(name, name) for name in setting.value["names"]})
    offered = sorted({renamed.get(tool.name, tool.name) for tool in request.tools})
    limit = {} if names == offered or setting.value["mode"] == "none" else {"names": names}
    return Setting({"mode": setting.value["mode"], **limit}, setting.at)


def _forces_a_hosted_tool(request: Request, choice: Json) -> bool:
    """The only one offered: vendors force it by its name, by its type, or by requiring any."""
    if choice["mode"] != "any" or len(request.tools) != 1:
        return False
    [tool] = request.tools
    return tool.kind not in ("function", "freeform") and choice.get("names", [tool.name]) == [tool.name]


def _has_lost_forced_name(ledger: Ledger, source: Setting, target: Setting) -> bool:
    """Even where no other tool is offered."""
    forced = source.value["mode"] == "any" and len(source.value.get("names", ())) == 1
    return forced and "names" not in target.value and not ledger.source_traits.named_tools_only_allow


def _tool_choice(control: _Control) -> None:
    ledger, rule = control.ledger, "control.tool-choice"
    stated = control.source, control.target
    if stated[0] and stated[1] and not ledger.renamed and stated[0].value == stated[1].value:
        return
    source = _choice(control.source, control.request, ledger.renamed)
    target = _choice(control.target, control.translation, {})
    if stated[0] and stated[1] and _has_lost_forced_name(ledger, stated[0], stated[1]):
        source = stated[0]
    one, other = (setting.value if setting else DEFAULTS["tool_choice"] for setting in (source, target))
    if one == other or (not control.request.tools and "any" not in (one["mode"], other["mode"])):
        return
    if _forces_a_hosted_tool(control.request, one) and _forces_a_hosted_tool(control.translation, other):
        return
    limited = "names" in one and (len(one["names"]) > 1 or one["mode"] == "auto")
    place = ledger.place("controls.tool_choice.names" if limited else control.name)
    cannot_bar = one["mode"] == "none" and not ledger.target_traits.can_bar_calls
    place = None if cannot_bar else place
    keeps_mode = other == {"mode": one["mode"]} or one["mode"] == "none"
    if keeps_mode and is_narrowed(ledger, control.request, control.translation):
        outcome: Outcome = "altered" if place else "no-equivalent"
        what = "is carried out by offering only the allowed tools"
        ledger.add(outcome, rule, control.name, what, control.name, *stated, place)
    elif cannot_bar and other["mode"] == "auto":
        control.boundary("is a ban on calls, and is absent", rule)
    elif limited and other == {"mode": one["mode"]} and not place:
        control.boundary("has lost its list of allowed tools", rule)
    elif "hosted" in one and not ledger.same_dialect and other["mode"] != "none":
        control.boundary("forces a hosted tool", rule)
    elif stated[0] and stated[1]:
        ledger.changed(rule, control.name, control.name, stated[0], stated[1])
    else:
        ledger.setting(rule, control.name, control.name, *stated)


def _parallel(control: _Control) -> None:
    choice = control.request.controls.get("tool_choice")
    can_call = control.request.tools and not (choice and choice.value["mode"] == "none")
    if can_call or control.target or not control.ledger.target_traits.parallel_switch_needs_tools:
        control.plainly()


def _output_format(control: _Control) -> None:
    ledger, source, target = control.ledger, control.source, control.target
    if source is None:
        control.plainly()
    elif source.value["type"] == "json":
        if target is None:
            ledger.absent(_RULE, control.name, control.name, source, place_of="controls.output_format.json")
        elif not ledger.place("controls.output_format.json") and target.value.get("schema") in _ANY_OBJECT:
            control.boundary("has become a schema for any object")
        else:
            control.plainly()
    elif target is None or target.value["type"] == "json":
        ledger.absent(_RULE, control.name, control.name, source)
    else:
        strict = control.translation.controls.get("output_strict")
        closed = ledger.target_traits.closes_output_schema or bool(strict and strict.value)
        schemas = (_schema_in(setting) for setting in (source, target))
        compare_schemas(ledger, control.name, f"{control.name}.schema", *schemas, closed=closed)


def _schema_in(setting: Setting) -> Setting:
    wrapped = setting.at[-1:] in (("json_schema",), ("output_format",)) or setting.at[1:] == ("format",)
    return Setting(setting.value.get("schema"), (*setting.at, "schema") if wrapped else setting.at)


def _format_attribute(control: _Control) -> None:
    """A dialect that does not name its formats always enforces a schema."""
    ledger = control.ledger
    formats = [request.controls.get("output_format") for request in (control.request, control.translation)]
    if not all(output and output.value["type"] == "schema" for output in formats):
        return
    if control.key == "output_description":
        control.plainly()
    elif ledger.target_traits.names_output_format:
        could_be_loose = control.key == "output_strict" and ledger.source_traits.names_output_format
        if control.source or could_be_loose:
            control.plainly()


def _service_tier(control: _Control) -> None:
    one, other = (
        _TIER_SPELLINGS.get(tier, tier)
        for tier in (
            str(setting.value).lower() if setting else "auto" for setting in (control.source, control.target)
        )
    )
    ledger = control.ledger
    defaults = {"auto", ledger.source_traits.default_service_tier, ledger.target_traits.default_service_tier}
    if one == other or {one, other} <= defaults:
        return
    if one not in (control.ledger.target_traits.service_tiers or (one,)):
        control.boundary("is a tier that the target lacks")
    else:
        control.plainly()


def _user_ids(request: Request) -> list[Json]:
    return [request.controls[key].value for key in ("user_id", "second_user_id") if key in request.controls]


def _user_id(control: _Control) -> None:
    """OpenAI has two fields for it, and either will do."""
    wanted, kept = _user_ids(control.request), _user_ids(control.translation)
    metadata = control.request.controls.get("metadata")
    if len(wanted) == 2 and len(kept) == 1 and kept[0] in wanted:
        if control.key == "second_user_id":
            assert control.source is not None
            control.ledger.absent(_RULE, control.name, control.name, control.source)
    elif len(wanted) == 2 and sorted(wanted) == sorted(kept):
        return
    elif wanted or not (metadata and [metadata.value.get("user_id")] == kept):
        control.plainly()


def _metadata(control: _Control) -> None:
    """A user id that is filed among the metadata is a lost user id, and not also an invention."""
    own, users = control.source.value if control.source else {}, _user_ids(control.request)
    if control.target and type(control.target.value) is dict:
        rest = {key: value for key, value in control.target.value.items() if key in own or value not in users}
        control.target = replace(control.target, value=rest) if rest else None
    if control.source or control.target:
        control.plainly()


def _cache(control: _Control) -> None:
    if control.source and control.target:
        compare_breakpoints(control.ledger, control.name, control.name, control.source, control.target)
    else:
        control.plainly("cache.breakpoint")


def _validated_calls(control: _Control) -> None:
    """Gemini's way to hold all calls to their schemas stands in for strict tools.

    It is also the only mode that takes allowed names and forces no call.
    """
    choice = control.request.controls.get("tool_choice")
    is_among_names = choice and choice.value.get("mode") == "auto" and choice.value.get("names")
    is_strict = any("strict" in tool.traits for tool in control.request.tools)
    if control.source or not (is_strict or is_among_names):
        control.plainly()


def _context(control: _Control) -> None:
    """Two vendors ask for compaction in two shapes, so one that stands for the other is no invention."""
    asked = (control.request.controls.get(key) for key in _CONTEXT_CONTROLS)
    if control.source or not (_compacts(control.target) and any(map(_compacts, asked))):
        control.plainly()


def _compacts(setting: Setting | None) -> bool:
    return setting is not None and '"compact' in dump(setting.value)


_SPECIAL: dict[str, Callable[[_Control], None]] = {
    **dict.fromkeys(_SAMPLING_DEFAULTS, _sampling),
    **dict.fromkeys(("output_name", "output_strict", "output_description"), _format_attribute),
    **dict.fromkeys(("user_id", "second_user_id"), _user_id),
    **dict.fromkeys(_CONTEXT_CONTROLS, _context),
    "max_tokens": _max_tokens,
    "stream": _stream,
    "store": _store,
    "stop_sequences": _stop_sequences,
    "tool_choice": _tool_choice,
    "parallel_tool_calls": _parallel,
    "output_format": _output_format,
    "service_tier": _service_tier,
    "metadata": _metadata,
    "cache": _cache,
    "validated_calls": _validated_calls,
}

"""The controls of reasoning: a switch, a level and a budget. One may stand for another."""

from sweep.conversation import Setting
from sweep.dialects.traits import EFFORT_LEVELS
from sweep.oracle.ledger import Ledger

_RULE = "control.reasoning"
_MODE, _EFFORT, _BUDGET, _DISPLAY = (
    "reasoning_mode",
    "reasoning_effort",
    "reasoning_budget",
    "reasoning_display",
)
REASONING_CONTROLS = frozenset({_MODE, _EFFORT, _BUDGET, _DISPLAY})


def compare_reasoning(ledger: Ledger, source: dict[str, Setting], target: dict[str, Setting]) -> None:
    asked = {key: source[key] for key in (_BUDGET, _EFFORT, _MODE) if key in source}
    given = {key: target[key] for key in (_BUDGET, _EFFORT, _MODE) if key in target}
    if not asked:
        _report_unasked(ledger, given, shown=_DISPLAY in source)
    elif _is_off(asked):
        _compare_off(ledger, asked, given)
    elif _is_off(given) and not (_EFFORT in given and _MODE not in asked and _BUDGET not in asked):
        key, setting = next(iter(asked.items()))
        ledger.add(
            "altered", _RULE, _name(key), "has turned reasoning off", _name(key), setting, given[_MODE]
        )
    else:
        _compare_amounts(ledger, asked, given)
        _compare_mode(ledger, asked, given)
    if not _is_off(asked):
        _compare_display(
            ledger, source.get(_DISPLAY), target.get(_DISPLAY), asked=bool(asked), given=bool(given)
        )


def _name(key: str) -> str:
    return f"controls.{key}"


def _is_off(controls: dict[str, Setting]) -> bool:
    return _MODE in controls and controls[_MODE].value == "off"


def _report_unasked(ledger: Ledger, given: dict[str, Setting], *, shown: bool) -> None:
    for key, setting in given.items():
        is_default = key == _MODE and setting.value == ledger.target_traits.default_reasoning_mode
        if not is_default and not (shown and key == _MODE and setting.value != "off"):
            ledger.invented(_RULE, _name(key), setting)
            return


def _compare_off(ledger: Ledger, asked: dict[str, Setting], given: dict[str, Setting]) -> None:
    name, off = _name(_MODE), asked[_MODE]
    if _EFFORT in asked and (not _is_off(given) or ledger.target_traits.effort_is_apart_from_reasoning):
        _compare_amounts(ledger, {_EFFORT: asked[_EFFORT]}, given)
        given = {key: setting for key, setting in given.items() if key != _EFFORT}
    if _is_off(given):
        ledger.setting(_RULE, name, name, off, given[_MODE])
    elif given:
        ledger.add("altered", _RULE, name, "has turned reasoning on", name, off, next(iter(given.values())))
    elif ledger.target_traits.reasons_unasked or "off" not in (
        ledger.source_traits.default_reasoning_mode,
        ledger.target_traits.default_reasoning_mode,
    ):
        ledger.absent(_RULE, name, name, off)


def _compare_amounts(ledger: Ledger, asked: dict[str, Setting], given: dict[str, Setting]) -> None:
    for key, other_key in ((_BUDGET, _EFFORT), (_EFFORT, _BUDGET)):
        name, source, target = _name(key), asked.get(key), given.get(key)
        if source is None:
            required = ledger.target_traits.reasoning_needs_budget and key == _BUDGET
            if target and other_key in asked and other_key in given and not required:
                ledger.invented(_RULE, name, target)
        elif target is not None:
            _compare_amount(ledger, key, source, target, given)
        elif other_key in asked and other_key in given:
            ledger.absent(_RULE, name, name, source)
        elif substitute := given.get(other_key) or given.get(_MODE):
            if substitute.foreign or (_MODE in asked and other_key not in given and ledger.place(name)):
                ledger.absent(
                    _RULE, name, name, source, place_of=name if ledger.place(name) else _name(_MODE)
                )
            else:
                ledger.degraded(_RULE, name, "has become another kind of control", name, source, substitute)
        elif not (key == _BUDGET and _EFFORT in asked and not ledger.place(name)):
            ledger.absent(_RULE, name, name, source, place_of=name if ledger.place(name) else _name(_MODE))


def _compare_amount(
    ledger: Ledger, key: str, source: Setting, target: Setting, given: dict[str, Setting]
) -> None:
    name = _name(key)
    levels = ledger.target_traits.effort_levels
    if (
        key == _EFFORT
        and source.value != target.value
        and source.value in EFFORT_LEVELS
        and source.value not in levels
    ):
        nearest = levels[0] if source.value == EFFORT_LEVELS[0] else levels[-1]
        if target.value == nearest or (nearest == "xhigh" and target.value == "high"):
            ledger.boundary(_RULE, name, "is a level that the target lacks", name, source, target)
            return
    only_passed_on = not source.foreign and all(setting.foreign for setting in given.values())
    if only_passed_on and source.value == target.value and not ledger.place(name):
        ledger.absent(_RULE, name, name, source, target, place_of=_name(_MODE))
    else:
        ledger.setting(_RULE, name, name, source, target)


def _compare_mode(ledger: Ledger, asked: dict[str, Setting], given: dict[str, Setting]) -> None:
    """For a source that turns reasoning on, or leaves the amount to the model."""
    name, source, target = _name(_MODE), asked.get(_MODE), given.get(_MODE)
    if source is None or _BUDGET in asked:
        return
    if target is not None and not target.foreign:
        if source.value != target.value and "between_tools" in (source.value, target.value):
            report = ledger.degraded if ledger.same_dialect else ledger.boundary
            report(_RULE, name, "has become another mode", name, source, target)
    elif target is not None and source.foreign and ledger.same_dialect:
        ledger.setting(_RULE, name, name, source, target)
    elif _EFFORT in asked:
        if ledger.target_traits.effort_is_apart_from_reasoning and _BUDGET not in given:
            ledger.absent(_RULE, name, name, source)
    elif substitute := next((setting for setting in given.values() if not setting.foreign), None):
        report = ledger.degraded if ledger.same_dialect else ledger.boundary
        report(_RULE, name, "has become an amount of reasoning", name, source, substitute)
    elif ledger.target_traits.only_effort_starts_reasoning:
        ledger.boundary(_RULE, name, "is absent", name, source, target)
    else:
        ledger.absent(_RULE, name, name, source)


def _compare_display(
    ledger: Ledger, source: Setting | None, target: Setting | None, *, asked: bool, given: bool
) -> None:
    name = _name(_DISPLAY)
    if source is None:
        # Asking to see the reasoning that was asked for is how a gateway gets it to pass on.
        if target and not asked and not given:
            ledger.invented(_RULE, name, target)
    elif ledger.same_dialect:
        if given or not asked or not ledger.target_traits.display_needs_reasoning:
            ledger.setting(_RULE, name, name, source, target)
    elif target is not None:
        if (source.value == "omitted") != (target.value == "omitted"):
            ledger.changed(_RULE, name, name, source, target)
    elif given and ledger.target_traits.shows_reasoning_unasked:
        return
    elif not asked and ledger.target_traits.display_needs_reasoning:
        ledger.boundary(
            _RULE, name, "is absent, since the target takes it only with thinking on", name, source
        )
    elif source.value != "omitted":
        ledger.absent(_RULE, name, name, source)

"""A script as the route's backend would play it, for the request that was forwarded."""

from dataclasses import replace

from sweep.backends.rules import Rules
from sweep.backends.sending import withheld_parts, without
from sweep.dialects.styles import PLAIN, unshown
from sweep.plan.probe import Script
from sweep.rig.answers import Question

_KEPT = 512
_NEVER_SHOWN = ("reasoning-text", "never")


class Conduct:
    """Equal cases get one script object, since the mock writes an answer once for each."""

    def __init__(self) -> None:
        self._played: dict[object, tuple[Script, Script, dict[str, str]]] = {}

    def played(self, script: Script, question: Question, rules: Rules) -> tuple[Script, dict[str, str]]:
        """With the paths of the scripted reply that were withheld. A fault is played as it is written."""
        if script.fault or script.live or not rules.sends:
            return script, {}
        parts = withheld_parts(rules, question.body, script.reply, stream=question.stream)
        if script.shows_reasoning and any((fact.part, fact.comes) == _NEVER_SHOWN for fact in rules.sends):
            parts -= {"reasoning", "reasoning-text"}  # the server that sends it reasons unasked
        habits = frozenset(option for fact in rules.sends for option in fact.style)
        key = (id(script), parts, habits)
        if key not in self._played:
            reply, gone = without(script.reply, parts)
            options = dict.fromkeys(unshown(reply) - unshown(script.reply), False)
            style = replace(script.style, habits=script.style.habits | habits, **options)  # type: ignore[arg-type]
            if any(path.startswith("events") for path in gone):
                style = replace(style, edit=PLAIN.edit)  # it was written for the whole reply
            if len(self._played) >= _KEPT:
                self._played.clear()
            self._played[key] = (
                script,
                replace(script, reply=reply, style=style) if gone or habits else script,
                gone,
            )
        return self._played[key][1:]

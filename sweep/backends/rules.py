"""A backend's facts as they hold for one model, and for one forwarded request."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from sweep.backends.registry import backend_at, backend_named
from sweep.backends.schema import Backend, Fact, Need, RequestFact, Sending
from sweep.conversation import Request
from sweep.dialects import DIALECTS, dialect_of_path
from sweep.dialects.record import Dialect

F = TypeVar("F", bound=Fact)
_RULES_KEPT = 1024
_known: dict[tuple[int, str], "Rules"] = {}
"""By the id of the backend, which they hold and so keep from being reused."""


@dataclass(frozen=True, slots=True)
class Rules:
    backend: Backend
    model: str
    refuses: tuple[RequestFact, ...]
    ignores: tuple[RequestFact, ...]
    takes: tuple[RequestFact, ...]
    needs: tuple[Need, ...]
    sends: tuple[Sending, ...]

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.backend.dialect]

    def reasons(self, request: Request) -> bool:
        """Whether the model would reason. A key that the backend does not take asks for nothing."""
        taken = {(field, key) for fact in self.takes for field in fact.fields for key in fact.keys}
        asked = {
            name: setting.value
            for name, setting in request.controls.items()
            if not setting.foreign or (f"controls.{name}", *setting.at[:1]) in taken
        }
        traits, unasked = self.dialect.traits, self.backend.reasons_unasked
        if "reasoning_mode" in asked:
            return bool(asked["reasoning_mode"] != "off")
        if asked.get("reasoning_budget"):
            return True
        if "reasoning_effort" in asked and not traits.effort_is_apart_from_reasoning:
            return True
        return traits.reasons_unasked if unasked is None else unasked

    def given(self, request: Request, asked: Request | None = None) -> "Rules":
        """Without the facts whose `when` this forwarded request does not meet."""
        met = {"reasoning" if self.reasons(request) else "no-reasoning"}
        met |= {"tools" if request.tools else "no-tools", *request.controls.keys() & {"temperature", "top_p"}}
        if not ((stream := request.controls.get("stream")) and stream.value):
            met.add("no-stream")
        if (store := request.controls.get("store")) and store.value is False:
            met.add("no-store")
        if "reasoning_budget" in request.controls:
            met.add("budget")
        # A call that only the gateway forces excuses nothing.
        if _forces_a_call(request) and _forces_a_call(asked or request):
            met.add("forced-call")
        if not any(tool.kind == "function" for tool in request.tools):
            met.add("no-functions")
        # A function that the gateway made of the client's only hosted tool excuses nothing.
        tools = asked.tools if asked and len(asked.tools) == len(request.tools) == 1 else request.tools
        met |= {"functions" for tool in tools if tool.kind == "function"}

        def holding(facts: Iterable[F]) -> tuple[F, ...]:
            return tuple(fact for fact in facts if met.issuperset(fact.when))

        refuses, ignores, takes = map(holding, (self.refuses, self.ignores, self.takes))
        return Rules(
            self.backend, self.model, refuses, ignores, takes, holding(self.needs), holding(self.sends)
        )


def _forces_a_call(request: Request) -> bool:
    choice = request.controls.get("tool_choice")
    return choice is not None and choice.value.get("mode") == "any"


def rules_of(backend: Backend, model: str = "") -> Rules:
    if (rules := _known.get(key := (id(backend), model))) is None:
        if len(_known) >= _RULES_KEPT:
            _known.clear()
        rules = _known[key] = _holding_for(backend, model or backend.default_model)
    return rules


def _holding_for(backend: Backend, model: str) -> Rules:
    dialect = DIALECTS[backend.dialect]

    def holds(fact: Fact) -> bool:
        is_about_lack = isinstance(fact, RequestFact) and fact.where_model_lacks
        if is_about_lack and any(dialect.place(field, model) for field in getattr(fact, "fields", ())):
            return False
        return not fact.models or fact.is_about(model)

    def holding(facts: Iterable[F]) -> tuple[F, ...]:
        return tuple(filter(holds, facts))

    refuses, ignores, takes = map(holding, (backend.refuses, backend.ignores, backend.takes))
    return Rules(backend, model, refuses, ignores, takes, holding(backend.needs), holding(backend.sends))


def rules_for_call(backend: str, dialect: str, model: str, path: str = "") -> Rules:
    return rules_of(backend_for_call(backend, dialect, path), model)


def backend_for_call(backend: str, dialect: str, path: str) -> Backend:
    """The route's or its other API; for a path that only another's host has, that one; else the default."""
    named = backend_named(backend or dialect)
    if named.dialect == dialect and named.host:
        return named
    other = backend_at(path) if path and not dialect_of_path(path) else None
    if other and other.dialect == dialect:
        return other
    kin = (named, *map(backend_named, named.also))
    return next((each for each in kin if each.dialect == dialect), None) or backend_named(dialect)

"""A backend's name in place of a dialect's. Its file is loaded only then, so a bare pair starts fast."""

from typing import TYPE_CHECKING

from sweep.conversation import Json
from sweep.dialects import WIRE_DIALECTS
from sweep.errors import InputError
from sweep.oracle.finding import Judgement

if TYPE_CHECKING:
    from sweep.backends.schema import Backend


def named_backend(name: object, place: str, *, or_file: bool = True) -> "Backend | None":
    """None for no name, and for a dialect's, which means the bare dialect."""
    if name is None or name in WIRE_DIALECTS:
        return None
    from sweep.backends.registry import backend_named, backend_or_file

    try:
        return (backend_or_file if or_file else backend_named)(str(name))
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


def judge_for(backend: "Backend", dialect: str, source: Json, target: Json, model: str) -> Judgement:
    from sweep.backends.rules import rules_of
    from sweep.oracle.backend_rules import judge_for_backend
    from sweep.oracle.fact_matching import Contents

    asked, forwarded = Contents.of(dialect, source), Contents.of(backend.dialect, target)
    named = forwarded.request.model if backend.knows_of(forwarded.request.model) else ""
    return judge_for_backend(dialect, asked, forwarded, rules_of(backend, model or named))

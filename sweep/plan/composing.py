"""A list of features becomes a request and a script in the neutral form."""

from collections.abc import Sequence

from sweep.conversation import Json, Reply, Request
from sweep.dialects import DEFAULT_DIALECT, DIALECTS
from sweep.dialects.writing import StreamStyle
from sweep.plan.drafts import Draft, Sign
from sweep.plan.probe import TOKEN, Script
from sweep.plan.schema import Feature


def request_draft(features: Sequence[Feature], sign: Sign) -> Draft:
    draft = Draft(sign, prefix=f"{TOKEN} ")
    for feature in features:
        draft.add(feature.name, feature.request)
        for name, value in feature.request.controls.items():
            draft.put(feature.name, f"controls.{name}", value)
    return draft


def reply_draft(features: Sequence[Feature], sign: Sign) -> Draft:
    draft = Draft(sign)
    for feature in features:
        part = feature.reply
        draft.add(feature.name, part)
        values = {"stop": part.stop, "stop_sequence": part.stop_sequence}
        for path, value in (values | {f"usage.{name}": count for name, count in part.usage.items()}).items():
            if value is not None:
                draft.put(feature.name, path, value)
    return draft


def has_call_ids(features: Sequence[Feature], dialect: str) -> bool:
    """Calls go as the dialect's models send them, unless a feature is about their ids."""
    return not DIALECTS[dialect].traits.omits_call_ids or any(feature.call_ids for feature in features)


def request_of(draft: Draft, model: str, *, call_ids: bool) -> Request:
    events = draft.events(call_ids=call_ids)
    return Request(events=events, tools=draft.tools(), controls=draft.under("controls"), model=model)


def script_of(draft: Draft, features: Sequence[Feature], *, call_ids: bool) -> Script:
    parts = [feature.reply for feature in features]
    reply = Reply(
        events=draft.events(call_ids=call_ids),
        stop=draft.values.get("stop"),
        stop_sequence=draft.values.get("stop_sequence"),
        usage=draft.under("usage"),
    )
    options: dict[str, Json] = {option: True for part in parts for option in part.style}
    return Script(
        reply=reply,
        style=StreamStyle(**options),
        calls_forwarded_tools=any(part.calls_forwarded_tools for part in parts),
        shows_reasoning=any(part.shows_reasoning for part in parts),
        fault=next((part.fault for part in reversed(parts) if part.fault), None),
        status=next((part.status for part in reversed(parts) if part.status), 200),
        headers={name: value for part in parts for name, value in part.headers.items()},
    )


def signature(words: str, backend: str, client: str) -> str:
    """The words, as the backend's vendor would wrap them or, if it signs nothing, the client's."""
    signers = (DIALECTS.get(backend), DIALECTS.get(client), DEFAULT_DIALECT)
    return next(each.sign for each in signers if each and each.sign)(words)

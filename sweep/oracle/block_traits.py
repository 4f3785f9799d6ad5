"""The rules about what a block says of itself: cache breakpoints, detail, speaker, citations."""

import re
from collections.abc import Hashable

from sweep.conversation import Event, Json, Reply, Setting, Text, ToolCall, ToolResult
from sweep.dialects.jsontext import dump
from sweep.oracle.ledger import Ledger
from sweep.oracle.matches import Match


def _traits(event: Event) -> dict[str, Setting]:
    """A breakpoint on a result's last part is one on the result."""
    if type(event) is ToolResult and event.parts and "cache" in event.parts[-1].traits:
        return {"cache": event.parts[-1].traits["cache"], **event.traits}
    return event.traits


def compare_traits(ledger: Ledger, matches: list[Match]) -> None:
    marked = [
        match
        for match in matches
        if match.source.traits
        or type(match.source) is ToolResult
        or any(event.traits for event in match.targets)
    ]
    claimed: set[int] = set()
    lost_breakpoints = []
    for match in marked:
        for name, setting in _traits(match.source).items():
            if name == "signature" or id(setting) in claimed or match.state == "dumped":
                continue
            other = next(
                (_traits(event)[name] for event in match.targets[::-1] if name in _traits(event)), None
            )
            if name == "cache" and id(other) in claimed:
                other = None  # Merged blocks have one breakpoint between them.
            claimed |= {id(setting), id(other)}
            if name == "cache" and other is None:
                lost_breakpoints.append((match.source, setting))
            else:
                _compare(ledger, match.source, name, setting, other)
    new = {
        id(setting): (name, setting)
        for match in marked
        for event in match.targets
        for name, setting in _traits(event).items()
        if name != "signature" and id(setting) not in claimed
    }
    _report_unpaired(ledger, lost_breakpoints, list(new.values()))


def _report_unpaired(
    ledger: Ledger, lost: list[tuple[Event, Setting]], new: list[tuple[str, Setting]]
) -> None:
    breakpoints = [setting for name, setting in reversed(new) if name == "cache"]
    for event, setting in lost:
        name, path = _cache_field(event), f"{ledger.path(event)}.cache"
        if breakpoints and ledger.place(name):
            ledger.add(
                "altered", "cache.breakpoint", name, "is on another block", path, setting, breakpoints.pop()
            )
        else:
            ledger.absent("cache.breakpoint", name, path, setting, breakpoints.pop() if breakpoints else None)
    for setting in reversed(breakpoints):
        ledger.invented("cache.breakpoint", "cache", setting)
    stated = {name for event in ledger.source.events for name in event.traits} if new else set()
    for name, setting in new:
        # A speaker may be named on each piece of a split message, and sources cited on another block.
        spread = name in stated and name in ("name", "phase", "citations")
        if name != "cache" and not spread and not (name == "phase" and isinstance(ledger.source, Reply)):
            ledger.invented("event.trait", name, setting)


def _cache_field(event: Event) -> str:
    return "call.cache" if type(event) is ToolCall else "cache"


def _compare(ledger: Ledger, event: Event, name: str, source: Setting, target: Setting | None) -> None:
    path = f"{ledger.path(event)}.{name}"
    if name == "cache" and target:
        compare_breakpoints(ledger, _cache_field(event), path, source, target)
    elif name == "citations" and not ledger.same_dialect:
        _compare_citations(ledger, event, source, target)
    elif name == "detail" and source.value not in ledger.target_traits.image_details:
        ledger.boundary("event.trait", name, "is a level that the target lacks", path, source, target)
    elif name == "caller" and not ledger.same_dialect:
        ledger.boundary("event.trait", name, "names a caller of another vendor", path, source, target)
    else:
        ledger.setting("event.trait", name, path, source, target)


def compare_breakpoints(ledger: Ledger, name: str, path: str, source: Setting, target: Setting) -> None:
    lifetime = source.value.get("ttl")
    has_lifetime = lifetime is None or lifetime in (ledger.target_traits.cache_lifetimes or (lifetime,))
    if target.foreign and not (source.foreign and ledger.same_dialect):
        ledger.absent("cache.breakpoint", name, path, source, target)
    elif lifetime == target.value.get("ttl"):
        return
    elif has_lifetime and "ttl" not in target.value:
        native = ledger.place(name)
        ledger.add("dropped", "cache.breakpoint", name, "has lost its lifetime", path, source, target, native)
    elif has_lifetime or ledger.same_dialect:
        ledger.add("altered", "cache.breakpoint", name, "has another lifetime", path, source, target)
    else:
        ledger.boundary(
            "cache.breakpoint", name, "has a lifetime that the target lacks", path, source, target
        )


_RULE, _FIELD = "event.trait", "citations"
_URL = re.compile(r'"ur[li]":"([^"]*)"')


def _compare_citations(ledger: Ledger, event: Event, source: Setting, target: Setting | None) -> None:
    """Across dialects, only web addresses can be carried."""
    path = f"{ledger.path(event)}.{_FIELD}"
    if ledger.cited is None:
        ledger.cited = set()
        for other in ledger.target.events:
            ledger.cited |= _addresses(other) | _claims(other)
    addresses = _addresses(event)
    if target and not ledger.target_dialect.is_wire:
        return
    if addresses and addresses <= ledger.cited:
        if ledger.same_vendor and not _claims(event) <= ledger.cited:
            ledger.add("altered", _RULE, _FIELD, "has another title or span of text", path, source, target)
    elif addresses and isinstance(ledger.source, Reply) and not ledger.target_traits.signs_citations:
        ledger.absent(_RULE, _FIELD, path, source)
    else:
        ledger.boundary(_RULE, _FIELD, "is absent", path, source)


def _addresses(event: Event) -> set[Hashable]:
    return set(_URL.findall(dump(event.traits[_FIELD].value))) if _FIELD in event.traits else set()


def _claims(event: Event) -> set[Hashable]:
    """What OpenAI's web citations say. A span goes by its words, as offsets shift when texts are joined."""
    entries: Json = event.traits[_FIELD].value if _FIELD in event.traits else None
    if type(entries) is not list or not isinstance(event, Text):
        return set()
    claims: set[Hashable] = set()
    for entry in entries:
        fields = entry.get("url_citation", entry) if type(entry) is dict else None
        if type(fields) is dict and fields.get("url"):
            start, end = fields.get("start_index"), fields.get("end_index")
            span = (event.text[start:end], end - start) if type(start) is type(end) is int else None
            claims.add((dump(fields["url"]), dump(fields.get("title") or ""), span))
    return claims

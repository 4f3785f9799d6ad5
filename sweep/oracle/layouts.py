"""Layouts of a conversation that a backend may refuse, though its dialect's types allow them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import dropwhile, groupby
from typing import NamedTuple

from sweep.conversation import Event, Media, Reasoning, Request, Setting, Text, ToolCall, ToolResult


class Layout(NamedTuple):
    find: Callable[[Request], Iterator[Event | Setting]]
    """The events at fault, or the controls or traits."""
    fillers: tuple[str, ...] = ()
    """How the fields begin that a gateway may make up, to forward a request that has it."""
    forces: str = ""
    """A rule that it may break instead."""
    in_contract: bool = False
    """The dialect's contract forbids it too, and that breach is the one finding."""
    may_go: bool = False
    """What is at fault may be left out or changed. Any other layout can be mended with nothing lost."""
    risk: Callable[[Request], Iterator[Event]] | None = None
    """The events of a client's request that a plain translation may turn into it, if not those of `find`."""
    of_model: bool = False
    """The model refuses it in any dialect, so a client that speaks its vendor's has chosen it."""


def _blank_text(request: Request) -> Iterator[Event]:
    for event in request.events:
        if type(event) is Text and not event.text.strip():
            yield event


def _blank_without_words(request: Request) -> Iterator[Event]:
    """An empty text anywhere, and whitespace where no other text of its message holds more."""
    worded = {event.at[:2] for event in request.events if type(event) is Text and event.text.strip()}
    for event in request.events:
        if type(event) is Text and not (event.text and event.at[:2] in worded):
            yield event


def _empty_turn(request: Request) -> Iterator[Event]:
    """A turn with no part is read as an empty text that stands at the turn itself."""
    turns = (event for event in _blank_text(request) if event.author != "system")
    return (event for event in turns if len(event.at) == 2 and type(event.at[1]) is int)


def _calls_without_tools(request: Request) -> Iterator[Event]:
    calls = (event for event in request.events if type(event) is ToolCall)
    if not request.tools and (first := next(calls, None)):
        yield first


def _assistant_first(request: Request) -> Iterator[Event]:
    first = next((event for event in request.events if event.author != "system"), None)
    if first and first.author == "assistant":
        yield first


def _documents(events: list[Event]) -> Iterator[Media]:
    return (event for event in events if type(event) is Media and event.kind == "document")


def _document_alone(request: Request) -> Iterator[Event]:
    for _, run in groupby(request.events, lambda event: event.author):
        turn = list(run)
        if not any(type(event) is Text for event in turn):
            yield from _documents(turn)


def _repeated_document_name(request: Request) -> Iterator[Event]:
    parts = [part for event in request.events if type(event) is ToolResult for part in event.parts]
    names = set()
    for document in _documents([*request.events, *parts]):
        if document.filename and document.filename in names:
            yield document
        names.add(document.filename)


def _reused_call_id(request: Request) -> Iterator[Event]:
    """Two open calls with one id are the contract's concern."""
    answered = set()
    for event in request.events:
        if type(event) is ToolResult and event.call_id:
            answered.add(event.call_id)
        elif type(event) is ToolCall and event.id in answered:
            yield event


def _empty_error(request: Request) -> Iterator[Event]:
    return (each for each in request.events if type(each) is ToolResult and each.is_error and not each.parts)


def _assistant_media(request: Request) -> Iterator[Event]:
    return (event for event in request.events if type(event) is Media and event.author == "assistant")


def _system_alone(request: Request) -> Iterator[Event]:
    if all(event.author == "system" for event in request.events):
        yield from request.events[:1]


def _no_user(request: Request) -> Iterator[Event]:
    if not any(event.author == "user" for event in request.events):
        yield from request.events[:1]


def _reasoning_alone(request: Request) -> Iterator[Event]:
    for _, run in groupby(request.events, lambda event: event.author):
        turn = list(run)
        if all(type(event) is Reasoning for event in turn):
            yield turn[0]


def _empty_without_reasoning(request: Request) -> Iterator[Event]:
    yield from _empty_turn(request)
    yield from _reasoning_alone(request)


def _prefill(request: Request) -> Iterator[Text]:
    for last in request.events[-1:]:
        if type(last) is Text and last.author == "assistant" and last.text.strip():
            yield last


def _prefill_space(request: Request) -> Iterator[Event]:
    return (last for last in _prefill(request) if last.text[-1].isspace())


def _cache_marks(request: Request) -> list[Setting]:
    """In the order of the prompt, in which the tools come first."""
    blocks = [block for event in request.events for block in (*getattr(event, "parts", ()), event)]
    return [each.traits["cache"] for each in (*request.tools, *blocks) if "cache" in each.traits]


def _fifth_cache_mark(request: Request) -> Iterator[Setting]:
    yield from _cache_marks(request)[4:5]


def _rising_cache_ttl(request: Request) -> Iterator[Setting]:
    def lasts_an_hour(mark: Setting) -> bool:
        return type(mark.value) is dict and mark.value.get("ttl") == "1h"

    return filter(lasts_an_hour, dropwhile(lasts_an_hour, _cache_marks(request)))


def _lacks_the_word_json(request: Request, events: Iterable[Event]) -> bool:
    """An earlier response may hold it."""
    output = request.controls.get("output_format")
    if not output or output.value.get("type") != "json" or "previous_response_id" in request.controls:
        return False
    blocks = (block for event in events for block in getattr(event, "parts", (event,)))
    return not any("json" in getattr(block, "text", "").lower() for block in blocks)


def _json_unsaid(request: Request) -> Iterator[Setting]:
    """The `instructions` of Responses are no message."""
    if _lacks_the_word_json(request, (each for each in request.events if each.at[:1] != ("instructions",))):
        yield request.controls["output_format"]


def _json_unsaid_by_user(request: Request) -> Iterator[Event]:
    asked = [event for event in request.events if event.author == "user"]
    if _lacks_the_word_json(request, asked):
        yield from asked[-1:]


LAYOUTS = {
    "blank-text": Layout(_blank_text, ("text.",), may_go=True),
    "blank-without-words": Layout(_blank_without_words, ("text.",), may_go=True),
    "empty-turn": Layout(_empty_turn, ("text.",), risk=_empty_without_reasoning),
    "calls-without-tools": Layout(_calls_without_tools, ("tool", "text."), "event.dumped"),
    "assistant-first": Layout(_assistant_first, ("text.user",)),
    "document-alone": Layout(_document_alone, ("text.user",)),
    "repeated-document-name": Layout(_repeated_document_name),
    "reused-call-id": Layout(_reused_call_id),
    "empty-error": Layout(_empty_error, ("result.content",)),
    "assistant-media": Layout(_assistant_media),
    "system-alone": Layout(_system_alone, ("text.user",), "event.author", in_contract=True),
    "no-user": Layout(_no_user, ("text.user",), "event.author"),
    "reasoning-alone": Layout(_reasoning_alone, ("text.assistant",)),
    "prefill": Layout(_prefill, ("text.user",), "event.author", may_go=True, of_model=True),
    "prefill-space": Layout(_prefill_space, forces="text.whitespace", of_model=True),
    "fifth-cache-mark": Layout(_fifth_cache_mark, may_go=True, of_model=True),
    "rising-cache-ttl": Layout(_rising_cache_ttl, may_go=True, of_model=True),
    "json-unsaid": Layout(
        _json_unsaid, ("text.user", "text.system", "text.late_system"), risk=_json_unsaid_by_user
    ),
}

"""Layouts of a conversation that a backend may refuse, though its dialect's types allow them."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from sweep.conversation import Event, Media, Request, Text, ToolCall, ToolResult


class Layout(NamedTuple):
    find: Callable[[Request], Iterator[Event]]
    """The events at fault."""
    fillers: tuple[str, ...] = ()
    """How the fields begin that a gateway may make up, to forward a request that has it."""
    forces: str = ""
    """A rule that it may break instead."""
    in_contract: bool = False
    """The dialect's contract forbids it too, and that breach is the one finding."""


def _blank_text(request: Request) -> Iterator[Event]:
    for event in request.events:
        if type(event) is Text and not event.text.strip():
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


LAYOUTS = {
    "blank-text": Layout(_blank_text, ("text.",)),
    "empty-turn": Layout(_empty_turn, ("text.",)),
    "calls-without-tools": Layout(_calls_without_tools, ("tool", "text."), "event.dumped"),
    "assistant-first": Layout(_assistant_first, ("text.user",)),
    "document-alone": Layout(_document_alone, ("text.user",)),
    "repeated-document-name": Layout(_repeated_document_name),
    "reused-call-id": Layout(_reused_call_id),
    "empty-error": Layout(_empty_error, ("result.content",)),
    "assistant-media": Layout(_assistant_media),
    "system-alone": Layout(_system_alone, ("text.user",), "event.author", in_contract=True),
}

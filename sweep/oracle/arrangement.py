"""Puts both sides' events in one order wherever a dialect has no say about the order."""

from collections.abc import Callable
from itertools import groupby

from sweep.conversation import Event, Media, Reasoning, ToolCall, ToolResult


class Arrangement:
    """`displaced` holds the `id()` of each event that stood later than the fixed order has it."""

    def __init__(self, events: list[Event]) -> None:
        self.events = events
        self.displaced: set[int] = set()

    def _sort(self, belongs: Callable[[Event], bool], rank: Callable[[Event], int], *, note: bool) -> None:
        arranged: list[Event] = []
        for inside, members in groupby(self.events, belongs):
            group = list(members)
            if inside and len(group) > 1:
                highest = -1
                for event in group:
                    if note and rank(event) < highest:
                        self.displaced.add(id(event))
                    highest = max(highest, rank(event))
                group.sort(key=rank)
            arranged += group
        self.events = arranged

    def results_by_call(self, links: dict[int, ToolCall]) -> None:
        if len(links) < 2:
            return
        order = {id(event): index for index, event in enumerate(self.events)}
        taken = {order[id(call)] for call in links.values()}
        # A result without a call fills the place of a call without a result.
        spare = (
            order[id(event)]
            for event in self.events
            if type(event) is ToolCall and order[id(event)] not in taken
        )
        ranks = {
            id(event): order[id(links[id(event)])] if id(event) in links else next(spare, len(order))
            for event in self.events
            if type(event) is ToolResult
        }
        self._sort(lambda event: type(event) is ToolResult, lambda event: ranks[id(event)], note=True)

    def one_field_a_kind(self) -> None:
        """An assistant turn as Chat and Ollama hold it: reasoning, text, calls."""
        self._sort(lambda event: event.author == "assistant", _rank_in_turn, note=True)

    def calls_last(self) -> None:
        self._sort(lambda event: event.author == "assistant", lambda e: type(e) is ToolCall, note=True)

    def media_last(self) -> None:
        if any(type(event) is Media for event in self.events):
            self._sort(
                lambda event: (
                    event.author != "assistant" and type(event) is not ToolResult and event.author != "system"
                ),
                lambda event: type(event) is Media,
                note=False,
            )


def _rank_in_turn(event: Event) -> int:
    return 0 if type(event) is Reasoning else 2 if type(event) is ToolCall else 1

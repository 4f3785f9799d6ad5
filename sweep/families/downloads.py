"""A gateway may pass a file's URL on, or fetch the file from the mock and send that."""

import re

from sweep.conversation import Event, Media, Request, ToolResult
from sweep.families.obstacles import blocked, status_line
from sweep.plan.files import MOCK_ADDRESS, ROUTE, file_at
from sweep.store.records import Exchange, FindingRecord, Outcome

_ABOUT_FETCHING = re.compile(r"fetch|download|ssrf|private|loopback|blocked|https\b|scheme", re.IGNORECASE)


def refusal_to_fetch(exchange: Exchange) -> FindingRecord | None:
    """The mock has a private address and no TLS, and a careful gateway fetches nothing from there."""
    client = exchange.client
    if exchange.backend or client.status < 400 or MOCK_ADDRESS + ROUTE not in client.request.body:
        return None
    if not _ABOUT_FETCHING.search(client.response.body):
        return None
    message = f"the gateway would not fetch a file from the mock's address ({status_line(client)})"
    return blocked(Outcome.NO_EQUIVALENT, "cannot-fetch", message)


def inline_fetched(source: Request, target: Request) -> None:
    """Puts into the source, in place of its URL, each file that the target has inline."""
    inline = {media.data for media in _media(target.events) if media.data}
    for media in _media(source.events):
        if media.url and (content := file_at(media.url)) in inline:
            media.data, media.url = content, None


def _media(events: list[Event]) -> list[Media]:
    parts = (part for event in events for part in (event.parts if type(event) is ToolResult else [event]))
    return [part for part in parts if type(part) is Media]

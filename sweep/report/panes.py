"""The payloads of one attempt that bear on its verdict, with a finding marked in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sweep.dialects.keys import presented_keys
from sweep.report.listing import Listing, listing_of
from sweep.store.records import Call, Evidence, Exchange, FindingRecord, Message
from sweep.terminal import printable

_ABOUT_THE_REQUEST = ("request", "profile", "recorded")
_ABOUT_THE_ANSWER = ("reply", "stream", "fault")
_SHOWS_HEADERS = ("credential", "fault")


@dataclass(frozen=True)
class Pane:
    """`side` is `source` for what the gateway was given, `target` for what it made, or empty for context."""

    title: str
    side: str
    headers: tuple[str, ...]
    body: Listing
    secrets: Sequence[str] = ()
    """The made-up keys that must not travel in this pane's direction."""

    @property
    def lines(self) -> tuple[str, ...]:
        return self.headers + self.body.lines

    def marks(self, finding: FindingRecord) -> list[int]:
        """The indices of the lines that show the finding."""
        if not self.side:
            return []
        if finding.outcome == "leaked" and self.secrets:
            return [
                index for index, line in enumerate(self.lines) if any(key in line for key in self.secrets)
            ]
        path, value = (
            (finding.source_path, finding.source_value)
            if self.side == "source"
            else (finding.target_path, finding.target_value)
        )
        found = [index + len(self.headers) for index in self.body.at(path)]
        named = [index for index, line in enumerate(self.headers) if line.startswith(f"{finding.field}: ")]
        return found or named or Listing(self.lines, ()).holding(value)


def _status(call: Call) -> str:
    return ", ".join(filter(None, [f"status {call.status}" if call.status else "no answer", call.failure]))


def _backend_keys(evidence: Evidence) -> list[str]:
    calls = [call for exchange in evidence.exchanges for call in exchange.backend]
    return [key for call in calls for key in presented_keys(call.path, call.request.headers)]


def panes_of(evidence: Evidence) -> list[Pane]:
    turns = len(evidence.exchanges)
    return [
        pane
        for number, exchange in enumerate(evidence.exchanges, 1)
        for pane in _panes(evidence, exchange, f"Call {number}: " if turns > 1 else "")
    ]


def _panes(evidence: Evidence, exchange: Exchange, prefix: str) -> Iterator[Pane]:
    def pane(title: str, side: str, message: Message, secrets: Sequence[str]) -> Pane:
        headers = [printable(f"{name}: {value}") for name, value in message.headers.items()]
        shown = (*headers, "") if headers and evidence.family in _SHOWS_HEADERS else ()
        title += ", not UTF-8, so in base64" * message.binary
        return Pane(printable(prefix + title), side, shown, listing_of(message.body), secrets)

    client, client_keys, backend_keys = exchange.client, evidence.terms.canaries, _backend_keys(evidence)
    requests, answers = evidence.family not in _ABOUT_THE_ANSWER, evidence.family not in _ABOUT_THE_REQUEST
    yield pane(
        f"The client sent ({client.method} {client.path})", "source" * requests, client.request, client_keys
    )
    for call in exchange.backend:
        if requests:
            where = f"{call.method} {call.path}" + ", at the second origin" * call.redirected
            secrets = backend_keys if call.redirected else client_keys
            yield pane(f"The gateway forwarded ({where})", "target", call.request, secrets)
        if answers:
            yield pane(f"The backend answered ({_status(call)})", "source", call.response, backend_keys)
    failed = client.status != 200 or client.failure or any(one.blocking for one in evidence.findings)
    if answers or failed or not exchange.backend:
        unsent = "" if exchange.backend else "; nothing was forwarded"
        yield pane(f"The client got ({_status(client)}{unsent})", "target", client.response, backend_keys)

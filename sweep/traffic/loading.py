"""Requests to sweep, from files of any length. Only what is kept stays in memory, and no key survives."""

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sweep.collecting import collection_paused
from sweep.dialects import DIALECTS, FEATURE_HEADERS
from sweep.dialects.jsontext import dump, parse
from sweep.errors import InputError
from sweep.saved.documents import TOO_DEEP, Document, read_documents
from sweep.saved.wrappers import entries
from sweep.scrub import Scrubber, is_secret_field, secrets_in_url
from sweep.store.records import Message
from sweep.traffic.frames import compact
from sweep.traffic.novelty import Novelty
from sweep.traffic.requests import request_in
from sweep.traffic.samples import Sample
from sweep.traffic.scrubbing import scrub_body, secrets_in_message

MOST_GIGABYTES = 4
MOST_KEPT_MEGABYTES = 100
UNRELATED_KEPT = 50
"""Requests that continue no other were mostly chosen by hand, so this many are swept whatever they add."""
_PROBLEMS_SHOWN = 10
_SECONDS_BETWEEN_LINES = 2
_ROUTING_FIELDS = ("api_base", "base_url")
"""Some gateways obey these, and would send the request to a real vendor in place of the mock."""


@dataclass(frozen=True, slots=True)
class Loaded:
    """`skipped` and `unread` say in words what is not among the samples, if anything."""

    samples: list[Sample]
    skipped: str
    unread: str


class _OutOfTime(Exception):
    pass


def load_requests(
    paths: Sequence[Path],
    say: Callable[[str], None],
    *,
    is_wanted: Callable[[str], bool] = lambda name: False,
    deadline: float = math.inf,
) -> Loaded:
    """Each request that adds something or `is_wanted`, named after its place. `deadline` is monotonic."""
    paths = list(dict.fromkeys(paths))
    sizes = [_size(path) for path in paths]
    selection, unread = _Selection(is_wanted), ""
    for path, size, lead in zip(paths, sizes, _leads(paths), strict=True):
        reading = _Reading(path, size, say, deadline)
        try:
            with collection_paused():
                reading.into(selection, lead)
        except _OutOfTime:
            unread = f"half of the budget was spent on reading, at line {reading.lines} of {path.name}"
            if not selection.count:
                raise InputError(f"--budget: {unread}, before any request; give more time") from None
            say(f"Reading no further: {unread}.")
            break
    samples = selection.samples()
    if skipped := selection.skipped(len({sample.name for sample in samples})):
        say(skipped)
    return Loaded(samples, skipped, unread)


def _size(path: Path) -> int:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if size > MOST_GIGABYTES * 2**30:
        raise InputError(
            f"{path}: larger than the limit of {MOST_GIGABYTES} GB; cut it with `split --line-bytes`"
        )
    return size


def _leads(paths: Sequence[Path]) -> list[str]:
    """What opens the names of each file's requests."""
    stems = [re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")[:40] for path in paths]
    if len(paths) == 1:
        return [""]
    are_distinct = all(stems) and len(set(stems)) == len(stems)
    return [f"{stem}-" if are_distinct else f"file-{number}-" for number, stem in enumerate(stems, 1)]


class _Reading:
    """Of one file, with its progress and its problems."""

    def __init__(self, path: Path, size: int, say: Callable[[str], None], deadline: float) -> None:
        self._path, self._size, self._say, self._deadline = path, size, say, deadline
        self.lines = self._read = self._problems = 0
        self._last_said = time.monotonic()

    def into(self, selection: "_Selection", lead: str) -> None:
        before = selection.count
        if self._size > 2**20:
            self._say(f"Reading {self._path} ({self._size / 2**20:,.0f} MB).")
        for whole in read_documents(self._path, self._on_line):
            for document in entries(whole):
                self._keep_time()
                self._offer(document, selection, lead)
        if self._problems > _PROBLEMS_SHOWN:
            self._say(
                f"{self._path}: {self._problems - _PROBLEMS_SHOWN} more places hold no request; skipped"
            )
        if selection.count == before:
            raise InputError(
                f"{self._path}: holds no request to a model; give a recording, a HAR, or a request's JSON"
            )

    def _offer(self, document: Document, selection: "_Selection", lead: str) -> None:
        problem = document.problem
        try:
            if not problem:
                selection.offer(lead + document.place.replace(",", "").replace(" ", "-"), document)
        except (ValueError, RecursionError) as error:
            problem = TOO_DEEP if isinstance(error, RecursionError) else str(error)
        self._problems += bool(problem)
        if problem and self._problems <= _PROBLEMS_SHOWN:
            self._say(f"{self._path}, {document.place}: {problem}; skipped")

    def _on_line(self, length: int) -> None:
        self.lines, self._read = self.lines + 1, self._read + length
        self._keep_time()

    def _keep_time(self) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise _OutOfTime
        if now - self._last_said > _SECONDS_BETWEEN_LINES:
            self._last_said = now
            self._say(f"Reading {self._path}: {self._read / 2**20:,.0f} MB, {self.lines:,} lines so far.")


class _Selection:
    """Keys are taken out last, since a late request may give away one in an early request."""

    def __init__(self, is_wanted: Callable[[str], bool]) -> None:
        self._is_wanted = is_wanted
        self._scrubber = Scrubber()
        self._novelty = Novelty(lambda text: self._learn(Message(body=text)))
        self._kept: dict[tuple[str, str], Sample] = {}
        self._longest: dict[str, tuple[int, Sample]] = {}
        self._digests: set[int] = set()
        self._kept_size = self.count = 0

    def offer(self, name: str, document: Document) -> None:
        """Raises `ValueError` with the reason."""
        request = request_in(document.value)
        call = request.call
        self._scrubber.learn(secrets_in_url(call.url))
        other_body = call.body if isinstance(call.body, str) and not request.dialects else ""
        self._learn(Message(headers=call.headers, body=other_body))
        for dialect in request.dialects:
            sample = Sample(
                feature=name,
                name=name,
                dialect=dialect,
                body=request.body,
                stream=DIALECTS[dialect].endpoint.wants_stream(call.url, request.body),
                headers={key: value for key, value in call.headers.items() if key in FEATURE_HEADERS},
            )
            self._consider(sample, len(call.body if isinstance(call.body, str) else dump(call.body)))
        self.count += bool(request.dialects)

    def _consider(self, sample: Sample, size: int) -> None:
        news = self._novelty.of(sample)
        if size > self._longest.get(sample.dialect, (0,))[0]:
            self._longest[sample.dialect] = size, sample
        is_by_hand = not news.continues and len(self._kept) < UNRELATED_KEPT
        if news.is_new or is_by_hand or self._is_wanted(sample.name):
            digest = hash(dump([sample.dialect, sample.stream, sample.body, sample.headers]))
            if digest not in self._digests:
                self._digests.add(digest)
                self._kept[sample.name, sample.dialect] = sample
                self._kept_size += size
        if self._kept_size > MOST_KEPT_MEGABYTES * 2**20:
            raise InputError(
                f"--probes: at {sample.name}, the requests to sweep pass the limit of "
                f"{MOST_KEPT_MEGABYTES} MB; sweep a part of the file"
            )

    def _learn(self, message: Message) -> None:
        self._scrubber.learn(secrets_in_message(message))

    def samples(self) -> list[Sample]:
        """With the longest of each dialect, since length alone can break a gateway."""
        longest = {(sample.name, sample.dialect): sample for _, sample in self._longest.values()}
        distinct: dict[int, Sample] = {}
        for sample in (self._kept | longest).values():
            safe = self._made_safe(sample)
            distinct.setdefault(hash(dump([safe.dialect, safe.stream, safe.body])), safe)
        return list(distinct.values())

    def _made_safe(self, sample: Sample) -> Sample:
        kept = {k: v for k, v in sample.body.items() if k not in _ROUTING_FIELDS and not is_secret_field(k)}
        return replace(sample, body=parse(scrub_body(compact(kept), self._scrubber)))

    def skipped(self, swept: int) -> str:
        if self.count == swept:
            return ""
        return (
            f"Of {self.count:,} recorded requests, {self.count - swept:,} were skipped: they repeat "
            "another, or add no field, block, tool, setting or sort of text. "
            "--every-request skips only repeats."
        )

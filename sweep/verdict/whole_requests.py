"""Cases that are whole requests, known by their probes' ids. All that a request loses goes to its one cell.

A finding is shrunk once on a route, however many requests show it. Its first candidate is built from the
finding's path, and mostly shows it; only otherwise is a witness searched for by sending.
"""

import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property

import msgspec

from sweep.conversation import Json
from sweep.plan.probe import Probe
from sweep.store.records import Cause, Cell, Evidence, Outcome, Tally
from sweep.traffic.frames import compact
from sweep.traffic.profiles import SIGNATURE
from sweep.traffic.shrinking import Shrinker
from sweep.verdict.attempt import Attempt, FindingKey
from sweep.verdict.cases import Charge
from sweep.verdict.unit import Unit, Witness

SHRUNK = ":shrunk-"
"""Stands in the id of every probe that is cut from a whole request."""
SEARCH_SENDS = 48
"""For one finding. After that, the smallest request so far is its witness."""


class WholeRequests:
    """`signature` is put wherever a request is signed. `live` requests are never shrunk: each costs money.

    `unsupported` are patterns of `family:feature`, whose requests are not sent.
    """

    def __init__(
        self,
        family: str,
        requests: Sequence[Shrinker],
        plain: Probe,
        signature: str,
        unsupported: Sequence[str] = (),
        *,
        live: bool = False,
    ) -> None:
        self._family, self._signature, self._live = family, signature, live
        self.control = plain
        self.features = {
            feature: not any(fnmatchcase(f"{family}:{feature}", pattern) for pattern in unsupported)
            for feature in (request.sample.feature for request in requests)
        }
        self._requests = [request for request in requests if self.features[request.sample.feature]]
        self._probes: dict[str, Probe] = {}
        self._shrunk: dict[FindingKey, str] = {}

    def probe(self, case: str) -> Probe:
        return self._probes[case]

    def singles(self) -> Sequence[str]:
        return list(self._wholes)

    def untried(self, unit: Unit[str]) -> Sequence[str]:
        return ()

    def combinations(self, unit: Unit[str]) -> Sequence[str]:
        return ()

    def uncovered(self, unit: Unit[str]) -> Sequence[str]:
        return ()

    async def shrink(
        self, unit: Unit[str], witness: Witness[str], shows: Callable[[str], Awaitable[bool]]
    ) -> str:
        key = witness.key
        if not self._live and key not in self._shrunk:
            whole = next(case for case in self._wholes if unit.showing(key, case))
            if not self._wholes[whole].sample.loop:  # a loop's later turns are not ours to cut
                self._shrunk[key] = await self._search(unit, Witness(key, whole), shows)
        shrunk = self._shrunk.get(key, witness.case)
        return shrunk if _says_the_same(unit, key, shrunk, [witness.case]) else witness.case

    def suspects(self, witness: Witness[str]) -> Sequence[str]:
        return ()

    def case_of(self, attempt: Attempt) -> str:
        return attempt.probe

    def witnesses(self, unit: Unit[str]) -> Iterator[Witness[str]]:
        for feature, wholes in self._sent_wholes(unit).items():
            yield from (charge.witness for charge in self._charges(unit, feature, wholes))

    def charges(self, unit: Unit[str], features: Sequence[str]) -> dict[str, list[Charge[str]]]:
        sent = self._sent_wholes(unit)
        return {name: self._charges(unit, name, sent[name]) for name in features if name in sent}

    def carriers(self, unit: Unit[str], feature: str) -> list[Attempt]:
        """None until all its requests are measured. All are kept, so that later rules see them whole."""
        planned = (case for case, request in self._wholes.items() if request.sample.feature == feature)
        wholes = dict.fromkeys([*planned, *self._sent_wholes(unit)[feature]])
        if not all(map(unit.of, wholes)):
            return []
        return [attempt for case in reversed(wholes) if (attempt := unit.of(case)[0]).evidence]

    def annotated(self, unit: Unit[str], cell: Cell) -> Cell:
        remarks = (each.remark for each in self.carriers(unit, cell.feature) if self._live)
        return msgspec.structs.replace(cell, reason=cell.reason or next(remarks, ""))

    def tally(self, unit: Unit[str]) -> Tally:
        return Tally()

    def knows(self, features: Iterable[str]) -> bool:
        return True

    def remembered(self, cell: Cell, cause: Cause, stored: Evidence, witness: Attempt) -> Iterator[Attempt]:
        """The whole request showed the cause, and is taken to show what the witness newly shows."""
        before = {_kind(FindingKey.of(each)) for each in stored.findings} - {
            _kind(FindingKey.of(cause.finding))
        }
        if SHRUNK in witness.probe:
            path = cause.finding.source_path
            shown = {
                key: found
                for key, found in witness.findings.items()
                if _kind(key) not in before
                and (_kind(key) != _kind(FindingKey.of(cause.finding)) or found[0].source_path == path)
            }
            yield Attempt(probe=f"{cell.feature} {list(shown)}", features=(cell.feature,), findings=shown)

    @cached_property
    def _wholes(self) -> dict[str, Shrinker]:
        return {self._case(request, request.whole): request for request in self._requests}

    def _sent_wholes(self, unit: Unit[str]) -> dict[str, list[str]]:
        wholes: dict[str, list[str]] = {}
        for case in sorted(case for case in unit.sent if SHRUNK not in case):
            wholes.setdefault(unit.sent[case][0].features[0], []).append(case)
        return wholes

    def _charges(self, unit: Unit[str], feature: str, wholes: list[str]) -> list[Charge[str]]:
        keys = {key for case in wholes for attempt in unit.of(case) for key in attempt.findings}
        in_order = sorted(keys, key=lambda key: (key.field, key.rule, key))
        return [Charge(self._witness(unit, key, wholes), [feature]) for key in in_order]

    def _witness(self, unit: Unit[str], key: FindingKey, wholes: list[str]) -> Witness[str]:
        """The most tried and then the smallest of the requests that show it.

        One of another cell serves only if it was cut down to the finding, and has it in the same words.
        """
        is_shared = not (self._live or key.outcome is Outcome.ERROR or key.rule.startswith("task."))

        def merit(case: str) -> tuple[object, ...]:
            first = unit.showing(key, case)[0]
            standing = -len(unit.runs(key, case)) if key.is_failure else case not in wholes
            return not first.evidence, standing, first.size, case

        def serves(case: str) -> bool:
            is_cut = is_shared and SHRUNK in case
            return case in wholes or (is_cut and _says_the_same(unit, key, case, wholes))

        return Witness(key, min(filter(serves, unit.cases_showing(key)), key=merit))

    async def _search(
        self, unit: Unit[str], witness: Witness[str], shows: Callable[[str], Awaitable[bool]]
    ) -> str:
        (key, whole), most = witness, len(unit.sent) + SEARCH_SENDS
        request, path = self._wholes[whole], unit.showing(key, whole)[0].findings[key][0].source_path

        async def body_shows(body: Json) -> bool:
            case = self._case(request, body)
            return (case in unit.sent or len(unit.sent) < most) and await shows(case)

        guess = await request.guess(path)
        return self._case(
            request, guess if await body_shows(guess) else await request.search(path, body_shows)
        )

    def _case(self, request: Shrinker, body: Json) -> str:
        sample, encoded = request.sample, compact(body).replace(SIGNATURE, self._signature).encode()
        digest = hashlib.sha256(encoded + json.dumps([sample.stream, dict(sample.headers)]).encode())
        case = self._family + (
            f":{sample.name}" if body == request.whole else SHRUNK + digest.hexdigest()[:10]
        )
        if case not in self._probes:
            self._probes[case] = Probe(
                id=case,
                family=self._family,
                features=(sample.feature,),
                body=encoded,
                script=replace(self.control.script, live=True) if self._live else self.control.script,
                stream=sample.stream,
                headers=sample.headers,
                loop=sample.loop,
            )
        return case


def _says_the_same(unit: Unit[str], key: FindingKey, case: str, others: Sequence[str]) -> bool:
    """A refusal is known by its first words, which its key holds: the rest may list a whole request."""
    said, *theirs = ({w for a in unit.showing(key, c)[:1] for w in a.wordings(key)} for c in (case, *others))
    return key.blocking or any(said & each for each in theirs)


def _kind(key: FindingKey) -> FindingKey:
    """Format 1 stored no `detail`."""
    return key._replace(detail="")

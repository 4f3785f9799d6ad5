"""Cases that are rows of features: which to send, and what a unit of them adds up to."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property

import msgspec

from sweep.oracle.fields import is_core
from sweep.plan.loading import FamilyTraits
from sweep.plan.probe import MODEL, Probe
from sweep.plan.space import Row, Space
from sweep.store.records import (
    LOSSES,
    NOTHING_INVENTED,
    Cause,
    Cell,
    Evidence,
    Outcome,
    Tally,
)
from sweep.verdict.attempt import Attempt, FindingKey
from sweep.verdict.cases import Charge
from sweep.verdict.failures import LINK
from sweep.verdict.impact import is_loud
from sweep.verdict.row_charges import RowCharges
from sweep.verdict.rows import PLAIN, Rows, by_size
from sweep.verdict.unit import Unit, Witness


def _is_untold(attempt: Attempt, key: FindingKey) -> bool:
    return key.outcome in LOSSES and not attempt.discloses(key)


def _caveat(carrier: Attempt, feature: str) -> str:
    """What a reader of a preserved cell's bytes would hold against it."""
    flaws = [found[0] for key, found in carrier.findings.items() if key.is_failure]
    if invalid := next((each for each in flaws if each.outcome is Outcome.INVALID), None):
        return f"it came through, but the plain probe itself is invalid: {invalid.message}"
    own = next((each for each in flaws if each.owner == feature and each.rule == LINK), None)
    return f"it came through, but as in the plain tool round, {own.message}" if own else ""


class FeatureRows:
    """With features `asked` for by name, one row of them all replaces the array.

    `unsupported` are patterns of `family:feature`. `plain` is the route's plain probe.
    `quirks` are the features that the route's backend does not send itself, each with who does.
    """

    def __init__(
        self,
        family: FamilyTraits,
        space: Space,
        plain: Probe,
        strength: int,
        asked: Sequence[str] = (),
        unsupported: Sequence[str] = (),
        quirks: Mapping[str, str] | None = None,
        middle: Space | None = None,
    ) -> None:
        self._quirks = quirks or {}
        self._family, self._space, self._plain, self._strength = family, space, plain, strength
        self._asked, self._unsupported, self._known = asked, unsupported, set(space.features)
        self._rows = Rows(space)
        self._charges = RowCharges(self._rows, middle, of_answers=family.judges_answers)

    @cached_property
    def features(self) -> Mapping[str, bool]:
        space, asked = self._space, self._asked
        if not self._known or (asked and not {*asked} & {*self._known, NOTHING_INVENTED}):
            return {}
        wanted = {need for name in asked if name in self._known for need in (name, *space.alone(name))}
        names = [name for name in space.features if not asked or name in wanted or name == space.base]
        return {name: self._is_supported(name) for name in names + [NOTHING_INVENTED] * self._family.rated}

    @property
    def control(self) -> Probe:
        return self._space.probe(PLAIN, MODEL) if self._space.base else self._plain

    def probe(self, case: Row) -> Probe:
        probe = self._space.probe(case, MODEL)
        # Where all has a place, a faithful stream already equals any faithful plain reply.
        has_twin = self._family.streamed and not all(map(self._space.has_place, probe.features))
        return replace(probe, twin=True) if has_twin else probe

    def singles(self) -> Sequence[Row]:
        names = self._sendable()
        rows = list(map(self._rows.own_row, names)) if self._asked else self._space.first_rows(names)
        return rows if self._space.base else sorted(rows, key=self._taint)

    def combinations(self, unit: Unit[Row]) -> Sequence[Row]:
        if not self._space.base:
            return ()
        if self._asked:
            together = PLAIN.union(*self.singles())
            return [together] if self._space.allows(together) else []
        refused = self._refused(unit)
        if PLAIN in refused:
            return ()
        # Gateways often build a streamed request by other code, and the array holds no shared feature.
        streamed = self._space.streamed_rows(self._sendable()) if self._strength > 1 else ()
        return [self._cleared(row, refused) for row in (*self._space.rows(self._strength), *streamed)]

    def untried(self, unit: Unit[Row]) -> Sequence[Row]:
        unsent = (name for name in self._sendable() if self._rows.own_row(name) not in unit.sent)
        return [self._rows.own_row(name) for name in unsent if not self.carriers(unit, name)]

    def uncovered(self, unit: Unit[Row]) -> Sequence[Row]:
        if untried := self.untried(unit):
            return untried
        if self._asked or not self._space.base or PLAIN in (refused := self._refused(unit)):
            return ()
        return self._space.cover_again(self._strength, self._came_through(unit), refused)

    async def shrink(
        self, unit: Unit[Row], witness: Witness[Row], shows: Callable[[Row], Awaitable[bool]]
    ) -> Row:
        """Drop halves, then quarters, and so on, until no single feature can go."""
        key, row = witness
        kept, size = self._rows.own_row(key.owner), max(len(row) // 2, 1)
        if kept and kept not in unit.sent and await shows(kept):
            return kept  # it had only shared a probe
        while len(self._rows.leaves(row)) > 1:
            before, features = row, sorted(row - kept)
            for start in range(0, len(features), size):
                candidate = row
                for feature in features[start : start + size]:
                    candidate = self._space.without(candidate, feature) if feature in candidate else candidate
                if candidate != row and (candidate or self._space.base) and await shows(candidate):
                    row = candidate
            if size == 1 and row == before:
                break
            size = max(min(size, len(row)) // 2, 1)
        if key.owner in row and row != kept:
            await shows(self._space.without(row, key.owner))  # to learn whether the owner is a bystander
        return row

    def suspects(self, witness: Witness[Row]) -> Sequence[Row]:
        owner = witness.key.owner
        return [PLAIN] * bool(self._space.base) + [self._rows.own_row(owner)] * bool(owner)

    def case_of(self, attempt: Attempt) -> Row:
        return self._space.row_of(attempt.features)

    def witnesses(self, unit: Unit[Row]) -> Iterator[Witness[Row]]:
        return self._charges.witnesses(unit)

    def charges(self, unit: Unit[Row], features: Sequence[str]) -> dict[str, list[Charge[Row]]]:
        """What takes a quirk to go wrong is charged to the quirk alone."""
        quirks = self._quirks.keys()
        return {
            feature: [each for each in charges if feature in quirks or quirks.isdisjoint(each.trigger)]
            for feature, charges in self._charges.charges(unit, features).items()
        }

    def carriers(self, unit: Unit[Row], feature: str) -> list[Attempt]:
        return self._charges.carriers(unit, feature)

    def annotated(self, unit: Unit[Row], cell: Cell) -> Cell:
        """SDK notes of the feature's own probe. The base feature also takes those that need a combination."""
        if sender := self._quirks.get(cell.feature):
            cell = msgspec.structs.replace(cell, sent_by=sender)
        if cell.outcome is Outcome.PRESERVED:
            carrier = self.carriers(unit, cell.feature)[0]
            cell = msgspec.structs.replace(cell, reason=_caveat(carrier, cell.feature) or cell.reason)
        if cell.feature == NOTHING_INVENTED or not self._family.streamed:
            return cell
        own_row = self._rows.own_row(cell.feature)
        rows = by_size(unit.sent) if cell.feature == self._space.base else [own_row]
        noted = {row: each.sdk_notes for row in rows for each in unit.of(row)[:1] if each.sdk_notes}
        notes = {note.sdk: note for note in noted.get(own_row, ())}
        for row in noted:
            is_new = len(self._rows.leaves(row)) > 1 and not any(other < row for other in noted)
            for note in noted[row] if is_new else ():
                message = f"{note.message} (with {', '.join(sorted(row))})"
                notes.setdefault(note.sdk, msgspec.structs.replace(note, message=message))
        return msgspec.structs.replace(cell, sdk_notes=list(notes.values()))

    def tally(self, unit: Unit[Row]) -> Tally:
        """Shrinking sends lossy probes by design, so only the planned rows count as translations."""
        planned = {row for row, sent in unit.sent.items() if sent[0].planned}
        rows = planned - set(map(self._rows.own_row, self._quirks))
        firsts = [each for row in rows for each in unit.of(row)[:1]]
        losses = [
            [] if self._is_loud(attempt) else [key for key in attempt.findings if _is_untold(attempt, key)]
            for attempt in firsts
            if not attempt.is_blocked
        ]
        covered, feasible = self._space.coverage(self._strength, self._came_through(unit))
        return Tally(
            translations=len(losses),
            lossy=sum(map(bool, losses)),
            lossy_core=sum(any(is_core(key.field) for key in keys) for keys in losses),
            covered=covered,
            feasible=feasible,
        )

    def knows(self, features: Iterable[str]) -> bool:
        return {*features} <= {*self._known, NOTHING_INVENTED}

    def remembered(self, cell: Cell, cause: Cause, stored: Evidence, witness: Attempt) -> Iterator[Attempt]:
        """A trigger of several features was seen to need each."""
        row = self.case_of(witness)
        if cause.combination or (len(cause.trigger) > 1 and not FindingKey.of(cause.finding).is_failure):
            yield from (Attempt(probe="", features=tuple(row - {leaf})) for leaf in self._rows.leaves(row))

    def _sendable(self) -> list[str]:
        return [name for name, can in self.features.items() if can and name in self._known]

    def _is_loud(self, attempt: Attempt) -> bool:
        return any(is_loud(found[0], self._family.name) for found in attempt.findings.values())

    def _is_supported(self, feature: str) -> bool:
        if not self._unsupported:
            return True
        needs = {feature, self._space.base or feature, *self._rows.own_row(feature)}
        names = (f"{self._family.name}:{need}" for need in needs)
        return not any(fnmatchcase(name, pattern) for name in names for pattern in self._unsupported)

    def _taint(self, row: Row) -> tuple[bool, bool]:
        """Probes with a key that may stick go last."""
        probe = self.probe(row)
        return probe.then == "plain-call", bool(probe.canaries)

    def _refused(self, unit: Unit[Row]) -> list[Row]:
        """The smallest rows that are known never to come through, or are not to be sent."""
        blocked = (each for each in self.witnesses(unit) if each.key.blocking)
        steady = {
            each.case for each in blocked if unit.is_steady(*each) and self._charges.is_minimal(unit, each)
        }
        left_out = self._space.row_of([name for name in self._known if not self.features.get(name)])
        return by_size(steady | set(map(self._rows.own_row, left_out)))

    def _cleared(self, row: Row, refused: Sequence[Row]) -> Row:
        for bad in refused:
            if bad and bad <= row:
                row = self._space.without(row, self._rows.leaves(bad)[-1])
        return row

    def _came_through(self, unit: Unit[Row]) -> list[Row]:
        return [row for row in unit.sent if not all(attempt.is_blocked for attempt in unit.of(row))]

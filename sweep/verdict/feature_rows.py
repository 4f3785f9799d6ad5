"""Cases that are rows of features: which to send, and which feature answers for each finding."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import islice

import msgspec

from sweep.oracle.fields import is_core
from sweep.plan.loading import FamilyTraits
from sweep.plan.probe import MODEL, Probe
from sweep.plan.space import Row, Space
from sweep.store.records import LOSSES, NOTHING_INVENTED, Cause, Cell, Evidence, Outcome, Tally
from sweep.verdict.attempt import Attempt, FindingKey
from sweep.verdict.cases import Charge
from sweep.verdict.impact import is_loud
from sweep.verdict.unit import Unit, Witness

MODEL_REFUSES = "model-refuses"
PLAIN: Row = frozenset()


def by_size(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (len(row), sorted(row)))


def _is_untold(attempt: Attempt, key: FindingKey) -> bool:
    return key.outcome in LOSSES and not attempt.discloses(key)


class FeatureRows:
    """With features `asked` for by name, one row of them all replaces the array.

    `unsupported` are patterns of `family:feature`. `plain` is the route's plain probe.
    """

    def __init__(
        self,
        family: FamilyTraits,
        space: Space,
        plain: Probe,
        strength: int,
        asked: Sequence[str] = (),
        unsupported: Sequence[str] = (),
    ) -> None:
        self._family, self._space, self._plain, self._strength = family, space, plain, strength
        self._asked, self._unsupported, self._known = asked, unsupported, set(space.features)
        self._own_row, self._leaves = cache(self._find_own_row), cache(self._find_leaves)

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
        rows = list(map(self._own_row, names)) if self._asked else self._space.first_rows(names)
        return rows if self._space.base else sorted(rows, key=self._taint)

    def combinations(self, unit: Unit[Row]) -> Sequence[Row]:
        if not self._space.base:
            return ()
        if self._asked:
            together = PLAIN.union(*self.singles())
            return [together] if self._space.allows(together) else []
        refused = self._refused(unit)
        rows = () if PLAIN in refused else self._space.rows(self._strength)
        return [self._cleared(row, refused) for row in rows]

    def uncovered(self, unit: Unit[Row]) -> Sequence[Row]:
        if self._asked or not self._space.base or PLAIN in (refused := self._refused(unit)):
            return ()
        # A feature whose shared probe was refused or invalid has still to be tried.
        unsent = [name for name in self._sendable() if self._own_row(name) not in unit.sent]
        doubtful = (name for name in unsent if all(each.is_invalid for each in self.carriers(unit, name)))
        untried = list(map(self._own_row, doubtful))
        return untried or self._space.cover_again(self._strength, self._came_through(unit), refused)

    async def shrink(
        self, unit: Unit[Row], witness: Witness[Row], shows: Callable[[Row], Awaitable[bool]]
    ) -> Row:
        """Drop halves, then quarters, and so on, until no single feature can go."""
        key, row = witness
        kept, size = self._own_row(key.owner), max(len(row) // 2, 1)
        if kept and kept not in unit.sent and await shows(kept):
            return kept  # it had only shared a probe
        while len(self._leaves(row)) > 1:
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
        return [PLAIN] * bool(self._space.base) + [self._own_row(owner)] * bool(owner)

    def case_of(self, attempt: Attempt) -> Row:
        return self._space.row_of(attempt.features)

    def witnesses(self, unit: Unit[Row]) -> Iterator[Witness[Row]]:
        """For a finding with a cell of its own, the smallest row; else each row that holds no other."""
        for key in unit.keys:
            has_own_cell = bool(self._owner(key)) or key.outcome is Outcome.INVENTED
            smallest: list[Row] = []
            is_settled = False
            for row in by_size(unit.cases_showing(key)):
                if any(other <= row for other in smallest):
                    continue
                is_varied = bool(self._variations(key, row))
                if (is_varied or not is_settled) and not self._is_bystander(unit, key, row):
                    smallest.append(row)
                    yield Witness(key, row)
                    is_settled |= has_own_cell and not is_varied

    def charges(self, unit: Unit[Row], features: Sequence[str]) -> dict[str, list[Charge[Row]]]:
        witnesses = list(self.witnesses(unit))
        against: dict[str, list[Witness[Row]]] = defaultdict(list)
        for witness in witnesses:
            for feature in self._charged(unit, witness):
                against[feature].append(witness)
        for feature in features:
            if not against[feature] and not self.carriers(unit, feature):
                against[feature] = self._in_the_way(unit, feature, witnesses)
            elif not against[feature]:
                against[feature] = self._invalid_around(unit, feature, witnesses)
        return {name: [self._charge(unit, each, name) for each in against[name]] for name in features}

    def carriers(self, unit: Unit[Row], feature: str) -> list[Attempt]:
        """A larger row may excuse a loss, so it speaks only where the feature's own never came through.

        Where that one is invalid for a reason that is not the feature's, a valid larger row goes first.
        """
        own_row = self._own_row(feature)

        def carrying(rows: Iterable[Row]) -> Iterator[Attempt]:
            for attempt in (attempt for row in rows for attempt in unit.of(row)):
                is_hidden = any(attempt.hides(key, feature) for key in attempt.findings)
                if attempt.evidence and not attempt.is_blocked and not is_hidden:
                    yield attempt

        def larger() -> list[Row]:
            return by_size(row for row in unit.sent if own_row < row)

        came_through = any(not attempt.is_blocked for attempt in unit.of(own_row) if attempt.evidence)
        first = next(carrying([own_row] if came_through else larger()), None)
        if first is None or not first.is_invalid or feature == NOTHING_INVENTED:
            return [first] if first else []
        valid = (each for each in carrying(larger()) if not each.is_invalid)
        sound = (each for each in valid if all(key.owner != feature for key in each.findings))
        return [*islice((each for each in sound if each.forwarded == first.forwarded), 1), first]

    def annotated(self, unit: Unit[Row], cell: Cell) -> Cell:
        """SDK notes of the feature's own probe. The base feature also takes those that need a combination."""
        if cell.outcome is Outcome.PRESERVED and (carrier := self.carriers(unit, cell.feature)[0]).is_invalid:
            flaw = next(found[0] for key, found in carrier.findings.items() if key.outcome is Outcome.INVALID)
            reason = f"it came through, but the plain probe itself is invalid: {flaw.message}"
            cell = msgspec.structs.replace(cell, reason=reason)
        if cell.feature == NOTHING_INVENTED or not self._family.streamed:
            return cell
        own_row = self._own_row(cell.feature)
        rows = by_size(unit.sent) if cell.feature == self._space.base else [own_row]
        noted = {row: each.sdk_notes for row in rows for each in unit.of(row)[:1] if each.sdk_notes}
        notes = {note.sdk: note for note in noted.get(own_row, ())}
        for row in noted:
            is_new = len(self._leaves(row)) > 1 and not any(other < row for other in noted)
            for note in noted[row] if is_new else ():
                message = f"{note.message} (with {', '.join(sorted(row))})"
                notes.setdefault(note.sdk, msgspec.structs.replace(note, message=message))
        return msgspec.structs.replace(cell, sdk_notes=list(notes.values()))

    def tally(self, unit: Unit[Row]) -> Tally:
        """Shrinking sends lossy probes by design, so only the planned rows count as translations."""
        firsts = [each for row, sent in unit.sent.items() if sent[0].planned for each in unit.of(row)[:1]]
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
            yield from (Attempt(probe="", features=tuple(row - {leaf})) for leaf in self._leaves(row))

    def _sendable(self) -> list[str]:
        return [name for name, can in self.features.items() if can and name in self._known]

    def _is_loud(self, attempt: Attempt) -> bool:
        return any(is_loud(found[0], self._family.name) for found in attempt.findings.values())

    def _is_supported(self, feature: str) -> bool:
        if not self._unsupported:
            return True
        needs = {feature, self._space.base or feature, *self._own_row(feature)}
        names = (f"{self._family.name}:{need}" for need in needs)
        return not any(fnmatchcase(name, pattern) for name in names for pattern in self._unsupported)

    def _taint(self, row: Row) -> tuple[bool, bool]:
        """Probes with a key that may stick go last."""
        probe = self.probe(row)
        return probe.then == "plain-call", bool(probe.canaries)

    def _refused(self, unit: Unit[Row]) -> list[Row]:
        """The smallest rows that are known never to come through, or are not to be sent."""
        blocked = (each for each in self.witnesses(unit) if each.key.blocking)
        steady = {each.case for each in blocked if unit.is_steady(*each) and self._is_minimal(unit, each)}
        left_out = self._space.row_of([name for name in self._known if not self.features.get(name)])
        return by_size(steady | set(map(self._own_row, left_out)))

    def _cleared(self, row: Row, refused: Sequence[Row]) -> Row:
        for bad in refused:
            if bad and bad <= row:
                row = self._space.without(row, self._leaves(bad)[-1])
        return row

    def _came_through(self, unit: Unit[Row]) -> list[Row]:
        return [row for row in unit.sent if not all(attempt.is_blocked for attempt in unit.of(row))]

    def _charged(self, unit: Unit[Row], witness: Witness[Row]) -> list[str]:
        key, row = witness
        base, leaves = self._space.base, self._leaves(row)
        if variations := self._variations(key, row):
            if self._is_minimal(unit, witness):
                return variations
            if not key.is_failure or any(self._fails_by_itself(unit, each) for each in variations):
                return []  # the row was not shrunk, so nothing says that the owner had a part in it
        if key.outcome is Outcome.INVENTED:
            return [NOTHING_INVENTED]
        if owner := self._owner(key):
            return [owner]
        if not self._is_minimal(unit, witness):
            # No feature is known to trigger it. A row that was blocked and never shrunk says nothing at all.
            says_nothing = not key.is_failure or (key.blocking and unit.is_steady(*witness))
            return [] if says_nothing or not base else [base]
        if key.outcome is Outcome.REJECTED:
            leaves = [leaf for leaf in leaves if not self._space.has_place(leaf)] or leaves
        return leaves or ([base] if base else [])

    def _in_the_way(
        self, unit: Unit[Row], feature: str, witnesses: Sequence[Witness[Row]]
    ) -> list[Witness[Row]]:
        """A feature that never came through shares the fate of what it depends on."""
        row = self._own_row(feature)
        return [
            Witness(key, next((w.case for w in witnesses if w.key == key and w.case <= row), row))
            for attempt in unit.of(row)[:1]
            for key in attempt.findings
            if key.blocking or attempt.hides(key, feature)
        ]

    def _invalid_around(
        self, unit: Unit[Row], feature: str, witnesses: Sequence[Witness[Row]]
    ) -> list[Witness[Row]]:
        """Nor is it preserved if only ever in an invalid payload. The plain probe's fault is the route's."""
        carrier = self.carriers(unit, feature)[0]
        row = self.case_of(carrier)
        return [
            Witness(key, next((w.case for w in witnesses if w.key == key and w.case <= row), row))
            for key in carrier.findings
            if key.outcome is Outcome.INVALID and not unit.showing(key, PLAIN)
        ]

    def _charge(self, unit: Unit[Row], witness: Witness[Row], feature: str) -> Charge[Row]:
        key, row = witness
        owner, is_minimal = self._owner(key), self._is_minimal(unit, witness)
        is_borne_out = is_minimal or unit.is_steady(*witness)
        beside = [leaf for leaf in self._leaves(row) if is_borne_out and leaf not in self._own_row(key.owner)]
        trigger = sorted([owner] * bool(owner) + beside) or [self._space.base or feature]
        if feature in self._variations(key, row):
            trigger = self._leaves(row)
        is_inside_a_drop = key.outcome is Outcome.DROPPED and owner not in ("", feature)
        is_left_out = key.outcome is Outcome.REJECTED or is_inside_a_drop
        has_no_place = is_left_out and feature != NOTHING_INVENTED and not self._space.has_place(feature)
        # An agent cannot leave out its own earlier turns, so refusing them stops it whatever the backend is.
        is_own_turn = any(
            feature in each.own_turns for a in unit.showing(key, row) for each in a.findings[key]
        )
        combination = len(trigger) > 1 and key.is_failure and is_minimal
        is_excused = key.rule == MODEL_REFUSES or (has_no_place and not is_own_turn)
        return Charge(witness, trigger, combination, excused=is_excused)

    def _is_bystander(self, unit: Unit[Row], key: FindingKey, row: Row) -> bool:
        """Whether the rest of the row does the same damage without the owner, which then only stood there."""
        own_row = self._own_row(key.owner)
        if not own_row or row == own_row:
            return False
        kin = (other for other in unit.keys if other._replace(owner=key.owner) == key)
        rows = (each for other in kin for each in unit.cases_showing(other))
        return any(each < row and not own_row <= each and not each <= own_row for each in rows)

    def _is_minimal(self, unit: Unit[Row], witness: Witness[Row]) -> bool:
        """Whether the row is one feature, or has been seen to need each of its features."""
        key, row = witness
        leaves = self._leaves(row)
        smaller = [row - {leaf} for leaf in leaves if leaf not in self._own_row(key.owner)]
        return len(leaves) <= 1 or all(unit.of(each) and not unit.showing(key, each) for each in smaller)

    def _fails_by_itself(self, unit: Unit[Row], variation: str) -> bool:
        row = self._own_row(variation)
        usual = self._space.without(row, variation)
        keys = (key for attempt in unit.of(row) for key in attempt.findings if key.is_failure)
        return any(not unit.showing(key, usual) for key in keys)

    def _variations(self, key: FindingKey, row: Row) -> list[str]:
        """Those of the row that may have brought the finding about, though another feature owns its place."""
        return sorted(filter(self._space.is_variation, row - self._own_row(key.owner)))

    def _owner(self, key: FindingKey) -> str:
        """None for the base feature: what the plain probe carries well is not its fault."""
        return "" if key.owner == self._space.base else key.owner

    def _find_own_row(self, feature: str) -> Row:
        """The smallest row that carries the feature; the plain one for a name that is no feature."""
        return self._space.row_of(self._space.alone(feature)) if feature in self._known else PLAIN

    def _find_leaves(self, row: Row) -> list[str]:
        """The features of a row that are not there only because another needs them."""
        return sorted(feature for feature in row if len(self._space.without(row, feature)) == len(row) - 1)

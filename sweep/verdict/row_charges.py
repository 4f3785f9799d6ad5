"""Which feature answers for each finding in rows of features, and which attempt clears a feature.

A feature is judged by its own row. A larger row counts against it only once shrinking has shown that it
had a part, and clears it only if nothing went wrong there that could be its doing. Where neither
holds, the feature has no verdict until its own row is sent.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from sweep.plan.space import Row, Space
from sweep.store.records import NOTHING_INVENTED, Outcome
from sweep.verdict.attempt import Attempt, FindingKey
from sweep.verdict.cases import Charge
from sweep.verdict.echoes import CONTENT_OF_A_ROUND
from sweep.verdict.failures import LINK
from sweep.verdict.rows import PLAIN, Rows, by_size
from sweep.verdict.unit import Unit, Witness

MODEL_REFUSES = "model-refuses"
_LOST = (Outcome.ALTERED, Outcome.DROPPED)


class RowCharges:
    def __init__(self, rows: Rows, middle: Space | None = None, *, of_answers: bool = False) -> None:
        """`middle` is the space from the client to the middle dialect of a chain."""
        self._rows, self._space, self._middle = rows, rows.space, middle
        self._of_answers = of_answers

    def witnesses(self, unit: Unit[Row]) -> Iterator[Witness[Row]]:
        """For a finding with a cell of its own, the smallest row; else each row that holds no other.

        A variation is no witness of what its row shows without it.
        """
        for key in unit.keys:
            has_own_cell = bool(self._rows.owner(key)) or key.outcome is Outcome.INVENTED
            rows = by_size(unit.cases_showing(key))
            smallest: list[Row] = []
            is_settled = False
            for row in rows:
                if any(other <= row for other in smallest) or self._is_bystander(unit, key, row):
                    continue
                smallest.append(row)
                is_varied = bool(self._rows.variations(key, row))
                if is_varied or not is_settled or self._stands_for_variations(key, row, rows):
                    yield Witness(key, row)
                    is_settled |= has_own_cell and not is_varied

    def charges(self, unit: Unit[Row], features: Sequence[str]) -> dict[str, list[Charge[Row]]]:
        witnesses = list(self.witnesses(unit))
        against: dict[str, list[Charge[Row]]] = defaultdict(list)
        for witness in witnesses:
            for feature in self._charged(unit, witness):
                usual = self._wordings_without(unit, witness.key, feature)
                is_inherited = unit.showing(*witness)[0].wordings(witness.key) <= usual
                if not (is_inherited and self._is_beside_the_point(unit, witness, feature)):
                    charge = self._charge(unit, witness, feature)
                    against[feature].append(replace(charge, inherited=is_inherited, usual=usual))
        return {name: against[name] or list(self._inherited(unit, name, witnesses)) for name in features}

    def carriers(self, unit: Unit[Row], feature: str) -> list[Attempt]:
        """A larger row may excuse a loss, so it speaks only where the feature's own never came through.

        Where that one is invalid for a reason that is not the feature's, a valid larger row goes first.
        """
        own_row = self._rows.own_row(feature)

        def carrying(rows: Iterable[Row]) -> Iterator[Attempt]:
            for attempt in (attempt for row in rows for attempt in unit.of(row)):
                is_hidden = any(attempt.hides(key, feature) for key in attempt.findings)
                if attempt.evidence and not attempt.is_blocked and not is_hidden:
                    yield attempt

        def larger() -> list[Row]:
            return by_size(row for row in unit.sent if own_row < row)

        if any(not attempt.is_blocked for attempt in unit.of(own_row) if attempt.evidence):
            first = next(carrying([own_row]), None)
        elif own_row in unit.sent or feature == NOTHING_INVENTED:
            first = next(carrying(larger()), None)
        else:
            first = next((each for each in carrying(larger()) if self._clears(unit, each, feature)), None)
        if first is None or not first.is_invalid or feature == NOTHING_INVENTED:
            return [first] if first else []
        valid = (each for each in carrying(larger()) if not each.is_invalid)
        sound = (each for each in valid if all(key.owner != feature for key in each.findings))
        return [*islice((each for each in sound if each.forwarded == first.forwarded), 1), first]

    def is_minimal(self, unit: Unit[Row], witness: Witness[Row]) -> bool:
        """Whether the row is one feature, or has been seen to need each of its features."""
        key, row = witness
        leaves = self._rows.leaves(row)
        smaller = [row - {leaf} for leaf in leaves if leaf not in self._rows.own_row(key.owner)]
        return len(leaves) <= 1 or all(unit.of(each) and not unit.showing(key, each) for each in smaller)

    def _clears(self, unit: Unit[Row], attempt: Attempt, feature: str) -> bool:
        """Whether a larger row can stand for the feature's own, which was never sent."""
        own_row, row = self._rows.own_row(feature), self._space.row_of(attempt.features)
        if any(key.owner == feature and key.is_failure for key in unit.keys):
            return False
        for key in attempt.findings:
            if key.owner == feature and (
                self._is_bystander(unit, key, row) or self._rows.variations(key, row)
            ):
                return False  # nothing charges the feature with it, so its own row must decide
            is_placed = self._rows.owner(key) or key.outcome is Outcome.INVENTED
            if key.outcome is Outcome.INVALID:
                is_anothers = bool(unit.showing(key, PLAIN))
            elif is_placed and feature not in self._rows.variations(key, row):
                is_anothers = True
            else:
                is_anothers = any(each < own_row for each in unit.cases_showing(key))
            if not is_anothers:
                return False
        return True

    def _charged(self, unit: Unit[Row], witness: Witness[Row]) -> list[str]:
        key, row = witness
        base, leaves = self._space.base, self._rows.leaves(row)
        if variations := self._rows.variations(key, row):
            if self.is_minimal(unit, witness):
                # One that ruins an answer by itself takes with it whatever the others add.
                return [each for each in variations if self._fails_by_itself(unit, each)] or variations
            if not key.is_failure or any(self._fails_by_itself(unit, each) for each in variations):
                return []  # the row was not shrunk, so nothing says that the owner had a part in it
        if key.outcome is Outcome.INVENTED:
            return [NOTHING_INVENTED]
        if self._is_any_mates(unit, witness):
            return []
        if owner := self._rows.owner(key):
            return [owner]
        if not self.is_minimal(unit, witness):
            # No feature is known to trigger it. A row that was blocked and never shrunk says nothing at all.
            says_nothing = not key.is_failure or (key.blocking and unit.is_steady(*witness))
            return [] if says_nothing or not base else [base]
        if key.outcome is Outcome.REJECTED:
            leaves = [leaf for leaf in leaves if not self._space.has_place(leaf)] or leaves
        return leaves or ([base] if base else [])

    def _stands_for_variations(self, key: FindingKey, row: Row, showing: Sequence[Row]) -> bool:
        """Then it is a witness in their place: the first witness may be an echo, or another fault."""
        varied = (each for each in showing if row < each and self._rows.variations(key, each))
        is_invented = key.outcome is Outcome.INVENTED
        return len(self._rows.leaves(row)) <= 1 and any(
            is_invented or len(self._rows.leaves(each)) == 1 for each in varied
        )

    def _is_any_mates(self, unit: Unit[Row], witness: Witness[Row]) -> bool:
        """Whether it is a failure in a shared probe that the search has yet to pin on a feature."""
        key, row = witness
        if not key.is_failure or not self._rows.is_shared(row) or self.is_minimal(unit, witness):
            return False
        return unit.is_steady(key, row) or self._rows.own_row(key.owner) not in unit.sent

    def _wordings_without(self, unit: Unit[Row], key: FindingKey, feature: str) -> frozenset[str]:
        """The ways in which what the feature needs, or is a kind of, has such a failure by itself."""
        own_row = self._rows.own_row(feature)
        if not key.is_failure or not own_row:
            return frozenset()
        namesakes = [row for row in self._rows.namesakes(feature) if not own_row <= row]
        said: set[str] = set()
        for other in (other for other in unit.keys if other._replace(owner=key.owner) == key):
            for row in unit.cases_showing(other):
                if (row < own_row or row in namesakes) and unit.is_steady(other, row):
                    said |= unit.showing(other, row)[0].wordings(other)
        return frozenset(said)

    def _is_beside_the_point(self, unit: Unit[Row], witness: Witness[Row], feature: str) -> bool:
        """Whether it is only the link of the one round that carries the feature, whose content was judged."""
        key = witness.key
        is_link = key.rule == LINK and len(unit.showing(*witness)[0].findings[key]) == 1
        return is_link and feature.startswith(CONTENT_OF_A_ROUND)

    def _inherited(
        self, unit: Unit[Row], feature: str, witnesses: Sequence[Witness[Row]]
    ) -> Iterator[Charge[Row]]:
        """A feature shares the fate of what it needs, if it never came through or only in an invalid payload.

        The plain probe's being invalid is the route's fault. A variation of an answer is not cleared by a
        probe in which the thing that it varies was lost. Its own probe is cited, unless the finding comes
        and goes.
        """
        if carriers := self.carriers(unit, feature):
            row = self._space.row_of(carriers[0].features)
            flaws = (key for key in carriers[0].findings if key.outcome is Outcome.INVALID)
            keys = [key for key in flaws if not unit.showing(key, PLAIN)]
            is_own_row = feature in row and row == self._rows.own_row(feature)
            if self._of_answers and is_own_row and self._space.is_variation(feature):
                lost = (key for key in carriers[0].findings if key.outcome in _LOST)
                varied = (key for key in lost if feature.startswith(f"{key.owner}."))
                keys += [key for key in varied if self._rows.owner(key) and not unit.showing(key, PLAIN)]
        else:
            row = self._rows.own_row(feature)
            met = ((attempt, key) for attempt in unit.of(row)[:1] for key in attempt.findings)
            keys = [key for attempt, key in met if key.blocking or attempt.hides(key, feature)]
        for key in keys:
            first = next((w for w in witnesses if w.key == key and w.case <= row), Witness(key, row))
            charge = replace(self._charge(unit, first, feature), inherited=True)
            is_steady = unit.is_steady(*first) and unit.is_steady(key, row)
            yield replace(charge, shown_in=row) if is_steady else charge

    def _charge(self, unit: Unit[Row], witness: Witness[Row], feature: str) -> Charge[Row]:
        key, row = witness
        owner, is_minimal = self._rows.owner(key), self.is_minimal(unit, witness)
        is_borne_out = is_minimal or unit.is_steady(*witness)
        beside = [
            leaf
            for leaf in self._rows.leaves(row)
            if is_borne_out and leaf not in self._rows.own_row(key.owner)
        ]
        trigger = sorted([owner] * bool(owner) + beside) or [self._space.base or feature]
        if feature in self._rows.variations(key, row):
            trigger = self._rows.leaves(row)
        is_inside_a_drop = key.outcome is Outcome.DROPPED and owner not in ("", feature)
        is_left_out = key.outcome is Outcome.REJECTED or is_inside_a_drop
        has_no_place = is_left_out and feature != NOTHING_INVENTED and not self._space.has_place(feature)
        # An agent cannot leave out its own earlier turns, so refusing them stops it whatever the backend is.
        is_own_turn = any(
            feature in each.own_turns for a in unit.showing(key, row) for each in a.findings[key]
        )
        combination = len(trigger) > 1 and key.is_failure and is_minimal
        is_excused = key.rule == MODEL_REFUSES or (has_no_place and not is_own_turn)
        by_middle = not (is_excused or is_own_turn) and self._is_refused_for_the_middle(key, feature)
        return Charge(witness, trigger, combination, excused=is_excused or by_middle, by_middle=by_middle)

    def _is_refused_for_the_middle(self, key: FindingKey, feature: str) -> bool:
        middle = self._middle
        if middle is None or key.outcome is not Outcome.REJECTED:
            return False
        return feature in middle.features and not middle.has_place(feature)

    def _is_bystander(self, unit: Unit[Row], key: FindingKey, row: Row) -> bool:
        """Whether the rest of the row does the same damage without the owner, which then only stood there."""
        own_row = self._rows.own_row(key.owner)
        if not own_row or row == own_row:
            return False
        kin = (other for other in unit.keys if other._replace(owner=key.owner) == key)
        rows = (each for other in kin for each in unit.cases_showing(other))
        return any(each < row and not own_row <= each and not each <= own_row for each in rows)

    def _fails_by_itself(self, unit: Unit[Row], variation: str) -> bool:
        row = self._rows.own_row(variation)
        usual = self._space.without(row, variation)
        keys = (key for attempt in unit.of(row) for key in attempt.findings if key.is_failure)
        return any(not unit.showing(key, usual) for key in keys)

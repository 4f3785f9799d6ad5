"""All probes: the shipped files, and a user's own."""

import hashlib
import json
from functools import cached_property
from pathlib import Path

from sweep.dialects import DEFAULT_DIALECT, DIALECTS, WIRE_DIALECTS
from sweep.dialects.writing import Inexpressible
from sweep.plan.building import build_probe, play
from sweep.plan.drafts import BadReference
from sweep.plan.featureset import FeatureSet
from sweep.plan.loading import Entry, FamilyData, FamilyTraits
from sweep.plan.route_space import RouteSpace
from sweep.plan.schema import Feature
from sweep.plan.space import Row
from sweep.plan.stored import code_version, stored_rows
from sweep.resources import cache_folder

_WRONG_VALUE = (TypeError, KeyError, AttributeError, UnicodeError)
"""What a writer raises when a control or an attribute of a user's feature has the wrong shape."""


class Catalog:
    def __init__(self, families: dict[str, FamilyData]) -> None:
        self._families = families
        self._sets: dict[tuple[str, str], FeatureSet] = {}
        self._spaces: dict[tuple[str, str, str, frozenset[str]], RouteSpace] = {}

    @cached_property
    def digest(self) -> str:
        """Changes with the probes, and not with comments, descriptions or the files' place."""
        content = [
            [family.name, family.base, family.factors, [_meaning(entry.feature) for entry in family.entries]]
            for family in self._families.values()
        ]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    @property
    def descriptions(self) -> dict[str, str]:
        """By `family:feature`."""
        lines: dict[str, str] = {}
        for family in self._families.values():
            for entry in family.entries:
                lines.setdefault(f"{family.name}:{entry.feature.name}", entry.feature.about)
        return lines

    def traits(self, family: str) -> FamilyTraits:
        return self._families[family].traits

    def size(self, family: str) -> int:
        """Its features, in all dialects."""
        return len(self._families[family].entries)

    def describe(self, family: str, feature: str) -> str:
        """One line; empty for a name that is no feature of the family."""
        entries = self._families[family].entries if family in self._families else []
        return next((entry.feature.about for entry in entries if entry.feature.name == feature), "")

    def quirks(self, family: str, client: str, backend: str) -> dict[str, str]:
        """The features that the vendor of the backend's dialect does not send, each with who does."""
        source = backend if self.traits(family).judges_answers else client
        features = self._expressible(family, source).features
        return {name: who for name, feature in features.items() if (who := feature.sender(backend))}

    def naming_models(self, family: str) -> frozenset[str]:
        """The features that ask for other models than the route's."""
        return frozenset(e.feature.name for e in self._families[family].entries if e.feature.request.models)

    def vendor_only(self, family: str) -> frozenset[str]:
        """The features that a named backend is not known to send, though its dialect's vendor may."""
        return frozenset(e.feature.name for e in self._families[family].entries if e.feature.vendor_only)

    def space(
        self, family: str, client: str, backend: str, model: str = "", unsent: frozenset[str] = frozenset()
    ) -> RouteSpace:
        """Every model gets the same probes, so that gateways stay comparable.

        What the backend leaves `unsent` is not in it, nor what needs that.
        """
        if (key := (family, client, backend, unsent)) not in self._spaces:
            source, target = (backend, client) if self.traits(family).judges_answers else (client, backend)
            written = self._expressible(family, source).features.values()
            offered = [
                each for each in written if each.is_offered(source, target) and each.name not in unsent
            ]
            kept = FeatureSet(self._families[family], source, offered, target)
            self._spaces[key] = RouteSpace(kept, self._expressible("request", client))
        return self._spaces[key]

    def check(self, folder: Path) -> None:
        """Tries the features of a folder alone and in pairs, so that no run trips on them."""
        for family in self._families.values():
            for entry in (entry for entry in family.entries if entry.path.parent == folder):
                sets = [self._expressible(family.name, dialect) for dialect in WIRE_DIALECTS]
                usable = [found for found in sets if found.features.get(entry.feature.name) is entry.feature]
                if not usable:
                    raise entry.mistake(f"no dialect can express it: {self._why_not(family, entry)}")
                for features in usable:
                    self._check_pairs(features, entry)

    def _expressible(self, family: str, dialect: str) -> FeatureSet:
        if (family, dialect) not in self._sets:
            data, key = self._families[family], f"{self.digest} {code_version()} {family} {dialect}"
            declared = _declared(data, dialect)
            entries = [e for e in data.entries if declared.features.get(e.feature.name) is e.feature]

            def writable() -> list[bool]:
                return [not self._obstacle(declared, e, declared.closure([e.feature.name])) for e in entries]

            marks = stored_rows(cache_folder() / "features" / f"{family}-{dialect}.json", key, writable)
            kept = (entry.feature for entry, can in zip(entries, marks, strict=True) if can)
            self._sets[family, dialect] = FeatureSet(data, dialect, kept)
        return self._sets[family, dialect]

    def _obstacle(self, features: FeatureSet, entry: Entry, row: Row) -> str:
        """Why the source dialect cannot write the row, or nothing."""
        family, dialect = features.family.name, features.dialect
        if not features.allows(row):
            raise entry.mistake("it needs features that exclude each other, or itself; drop one")
        try:
            if family == "request":
                build_probe(features, features, row, "")
            elif features.family.traits.judges_answers:
                play(
                    build_probe(features, self._expressible("request", DEFAULT_DIALECT.name), row, "").script,
                    features.family.traits,
                    dialect,
                )
            else:
                build_probe(features, self._expressible("request", dialect), row, "")
        except Inexpressible as error:
            return str(error)
        except BadReference as error:
            raise entry.mistake(str(error)) from None
        except _WRONG_VALUE as error:
            raise entry.mistake(
                f"a value has the wrong shape ({error!r}); compare a shipped feature"
            ) from None
        return ""

    def _why_not(self, family: FamilyData, entry: Entry) -> str:
        for dialect in filter(entry.feature.is_for, DIALECTS):
            declared = _declared(family, dialect)
            if entry.feature.name in declared.features:
                obstacle = self._obstacle(declared, entry, declared.closure([entry.feature.name]))
                return f"{dialect} has {obstacle}; check the spelling, or use `wire`"
        return "`only`, `never` and `needs` leave it none; widen them"

    def _check_pairs(self, features: FeatureSet, entry: Entry) -> None:
        combined = [name for factor in features.model.factors for name in factor.features]
        for other in combined if entry.feature.name in combined else ():
            row = features.closure([entry.feature.name, other])
            if features.allows(row) and (obstacle := self._obstacle(features, entry, row)):
                raise entry.mistake(
                    f"beside {other!r}, {features.dialect} has {obstacle}; put it in `excludes`"
                )


def _declared(family: FamilyData, dialect: str) -> FeatureSet:
    return FeatureSet(family, dialect, (e.feature for e in family.entries if e.feature.is_for(dialect)))


def _meaning(feature: Feature) -> object:
    words = {"about": True, "sent_by": {"__all__": {"source"}}}
    return feature.model_dump(mode="json", exclude=words, exclude_defaults=True)  # type: ignore[arg-type]

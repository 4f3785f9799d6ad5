"""What a sweep plans: which families on which routes, and the cases of each."""

import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain, product
from typing import Any

from sweep.agents.programs import load_agents
from sweep.backends.registry import backends_digest, use_probe_folder
from sweep.backends.sending import answers_of
from sweep.datafiles import suggestion
from sweep.drivers.interface import Gateway, Route
from sweep.errors import InputError
from sweep.families import FAMILIES, load_catalog
from sweep.families.family import Family, Traffic
from sweep.plan.composing import signature
from sweep.plan.probe import MODEL, Probe
from sweep.run.settings import Settings
from sweep.store.records import NOTHING_INVENTED
from sweep.traffic.backend import Backend
from sweep.traffic.live_probes import MOST_TOKENS
from sweep.traffic.profiles import load_profiles
from sweep.traffic.samples import Sample
from sweep.traffic.shrinking import Shrinker
from sweep.verdict.cases import Cases
from sweep.verdict.feature_rows import FeatureRows
from sweep.verdict.rows import PLAIN
from sweep.verdict.whole_requests import WholeRequests

_FEATURES_IN_A_SAMPLE = 10


class RunPlan:
    """`families` are in the order of their stages."""

    def __init__(self, settings: Settings) -> None:
        use_probe_folder(settings.probe_folder)
        self._settings, self._catalog = settings, load_catalog(settings.probe_folder)
        self.descriptions = self._catalog.descriptions
        chosen = (family for name, family in FAMILIES.items() if name in settings.families)
        self.families = sorted(chosen, key=lambda family: family.stage)
        live = settings.live.name if settings.live else ""
        agents = load_agents(settings.probe_folder) if "agent" in settings.families else ()
        self._traffic = Traffic(load_profiles(settings.probe_folder), settings.recorded, live, agents)
        self._shrinkers: dict[tuple[str, str, str], Shrinker] = {}
        self._features: dict[tuple[object, ...], Mapping[str, bool]] = {}

    @property
    def digest(self) -> str:
        """Of the whole probe set."""
        samples = [asdict(sample) for sample in (*self._traffic.profiles, *self._traffic.recorded)]
        live = [backend.dialect, str(backend.url)] if (backend := self._settings.live) else []
        content = [self._catalog.digest, backends_digest(), samples, live]
        return hashlib.sha256(json.dumps(content, default=repr).encode()).hexdigest()[:16]

    def routes(self, gateway: Gateway) -> tuple[list[Route], list[Route]]:
        """The routes to sweep, and those that were asked for and are not offered."""
        chosen, not_offered = self._asked_routes(gateway)
        left_out = self.left_out(gateway)
        return [route for route in chosen if route not in left_out and self._has_cells(route)], not_offered

    def left_out(self, gateway: Gateway) -> list[Route]:
        """The rare routes, unless the user has said which routes or which traffic to sweep."""
        settings = self._settings
        if settings.all_routes or settings.routes or settings.recorded or settings.live:
            return []
        return [route for route in gateway.routes if route in gateway.rare and self._has_cells(route)]

    def plain(self, route: Route) -> Probe:
        return self._catalog.space("request", route.client, route.dialect, route.model).probe(PLAIN, MODEL)

    def cases(self, family: Family, route: Route, forwarded: str, *, to_send: bool = True) -> Cases[Any]:
        """Stored attempts at whole requests are judged without today's samples."""
        settings, plain = self._settings, self.plain(route)
        if family.samples or (to_send and not family.is_for(route)):
            requests = [self._shrinker(family, sample) for sample in self._samples(family, route) if to_send]
            signed = signature("signed in a profile", forwarded, route.client)
            return WholeRequests(family.name, requests, plain, signed, route.unsupported, live=family.live)
        unsent, quirks = self._answers(family, route, forwarded, to_send=to_send)
        if to_send and not route.any_model:
            unsent |= self._catalog.naming_models(family.name)
        space = self._catalog.space(family.name, route.client, forwarded, route.model, unsent)
        asked, middle = settings.features, None
        if route.hops and not family.judges_answers:
            middle = self._catalog.space(family.name, route.client, route.hops.middle, route.hops.alias)
        return FeatureRows(family, space, plain, settings.strength, asked, route.unsupported, quirks, middle)

    def features(self, family: Family, route: Route, forwarded: str) -> Mapping[str, bool]:
        """Those of `cases`, which routes to the same backend share."""
        if not family.is_for(route):
            return {}
        way = (route.client, route.backend, route.model, route.unsupported, route.any_model)
        key = (family.name, route if family.samples else way, forwarded)
        if key not in self._features:
            self._features[key] = self.cases(family, route, forwarded).features
        return self._features[key]

    def list_features(self, gateways: Sequence[Gateway]) -> None:
        """Beforehand, since a run that is stopped must name every planned cell at once."""
        for gateway in gateways:
            for route in (*chain(*self.routes(gateway)), *self.left_out(gateway)):
                for family in self.families:
                    self.features(family, route, route.dialect)

    def weight(self, family: Family, route: Route) -> int:
        """A guess at a unit's work that builds no probe."""
        if family.samples or not family.is_for(route):
            return _FEATURES_IN_A_SAMPLE * len(self._samples(family, route))
        size = self._catalog.size(family.name)
        return min(size, len(self._settings.features) or size)

    def in_shard(self, gateway: Gateway, route: Route, family: Family) -> bool:
        """Dealt in turn within a gateway, from a start that depends on its name alone."""
        index, count = self._settings.shard
        if count == 1:
            return True
        place = self.routes(gateway)[0].index(route) + self.families.index(family)
        return (zlib.crc32(gateway.name.encode()) + place) % count == index - 1

    def check(self, gateways: Sequence[Gateway]) -> str:
        """What the user must be told before anything is sent. Raises `InputError` if nothing can be."""
        if self._settings.features:
            self._check_features(gateways)
        routes = [route for gateway in gateways for route in self.routes(gateway)[0]]
        if self._settings.live:
            return self._live_preview(self._settings.live, routes)
        return self._recorded_preview(routes) if self._settings.recorded else ""

    def _answers(
        self, family: Family, route: Route, forwarded: str, *, to_send: bool
    ) -> tuple[frozenset[str], dict[str, str]]:
        quirks = self._catalog.quirks(family.name, route.client, forwarded)
        vendor_only = self._catalog.vendor_only(family.name) if to_send else frozenset()
        return answers_of(family.name, route.backend, forwarded, route.model, quirks, vendor_only)

    def _has_cells(self, route: Route) -> bool:
        """The families of whole requests have none on most routes."""
        return any(
            self._samples(each, route) if each.samples else each.is_for(route) for each in self.families
        )

    def _samples(self, family: Family, route: Route) -> list[Sample]:
        asked, offered = (
            self._settings.features,
            family.samples(self._traffic, route) if family.samples else (),
        )
        return [
            each
            for each in offered
            if each.dialect == route.client and (not asked or not _names(each).isdisjoint(asked))
        ]

    def _shrinker(self, family: Family, sample: Sample) -> Shrinker:
        """Shared by all gateways, with the candidates that they have worked out."""
        key = (family.name, sample.dialect, sample.name)
        if key not in self._shrinkers:
            self._shrinkers[key] = Shrinker(sample, MODEL)
        return self._shrinkers[key]

    def _asked_routes(self, gateway: Gateway) -> tuple[list[Route], list[Route]]:
        asked = () if gateway.hops else self._settings.routes  # a chain was made for its routes
        offered = {(route.client, route.target): route for route in gateway.routes}
        chosen = [route for pair, route in offered.items() if not asked or pair in asked]
        return chosen, [Route(*pair, model="") for pair in dict.fromkeys(asked) if pair not in offered]

    def _check_features(self, gateways: Sequence[Gateway]) -> None:
        whole = RunPlan(replace(self._settings, features=()))
        routes = {route for gateway in gateways for part in self._asked_routes(gateway) for route in part}
        known = {NOTHING_INVENTED}
        for route, family in product(routes, self.families):
            if known >= {*self._settings.features}:
                return
            known.update(*map(_names, whole._samples(family, route)))
            known.update(whole.features(family, route, route.dialect))
        for name in self._settings.features:
            if name not in known:
                cure = self._where_it_runs(name) or suggestion(name, sorted(known))
                raise InputError(f"--feature: no feature {name!r} on these routes; {cure}")

    def _where_it_runs(self, name: str) -> str:
        """Of a feature that only some routes have, whatever their dialects."""
        for family in (each.name for each in self.families if not each.samples):
            if name in self._catalog.naming_models(family):
                return (
                    "it asks for other models, so it needs --command without --model, and a vendor's own API"
                )
            if name in self._catalog.vendor_only(family):
                return (
                    "only the vendor's own API is known to send it, so it needs a dialect's default backend"
                )
        return ""

    def _recorded_preview(self, routes: Sequence[Route]) -> str:
        samples, clients = self._settings.recorded, {route.client for route in routes}
        taken = {sample.name for sample in samples if sample.dialect in clients}
        left = [sample for sample in samples if sample.name not in taken]
        lack = f"no chosen route takes {' or '.join(sorted({sample.dialect for sample in left}))} requests"
        if not taken:
            raise InputError(f"--probes: {lack}; change --gateway or --route")
        return f"Requests to sweep: {len(taken)}." + (f" Left out: {len(left)}, as {lack}." if left else "")

    def _live_preview(self, backend: Backend, routes: Sequence[Route]) -> str:
        calls = sum(len(self._samples(family, route)) for route in routes for family in self.families)
        if not calls:
            raise InputError(f"--live: no chosen route leads to {backend.name}; change --gateway or --route")
        if calls > backend.max_calls:
            raise InputError(
                f"--live: this would make {calls} calls, over the cap of {backend.max_calls}; "
                "narrow it with --gateway, --route or --feature, or raise --live-max-calls"
            )
        backend.check_reachable()
        return (
            f"Live: {calls} call{'s' * (calls != 1)} to {backend.url}, "
            f"each asking for at most {MOST_TOKENS} tokens (the cap is {backend.max_calls} calls)."
        )


def _names(sample: Sample) -> set[str]:
    """An agent's name chooses its loops too."""
    return {sample.feature, sample.feature.rpartition(".")[0] if sample.loop else sample.feature}

"""One gateway's records: every planned cell, measured or with the reason why not."""

from collections.abc import Callable, Iterator, Mapping

import msgspec

from sweep.drivers.interface import Deployment, Installed, Route
from sweep.families.family import Family
from sweep.run.plan import RunPlan
from sweep.run.settings import Settings
from sweep.store.records import LEFT_OUT, Cell, GatewayRecord, Outcome, RouteRecord, Trouble, route_key
from sweep.verdict.decide import Decision

LOG_KEPT = 4000


class Account:
    def __init__(
        self, deployment: Deployment, plan: RunPlan, settings: Settings, mask: Callable[[str], str]
    ) -> None:
        self._gateway = gateway = deployment.gateway
        self._plan, self._mask = plan, mask
        self.routes, self._not_offered = plan.routes(gateway)
        left_out = plan.left_out(gateway)
        self.label = gateway.label
        self.breakdown = ""
        """Why the rig could not go on with this gateway, if it could not."""
        self.record = GatewayRecord(
            name=gateway.name,
            project=gateway.project,
            version=gateway.version,
            identity=deployment.identity,
            homepage=gateway.homepage,
            settings=list(map(mask, gateway.settings)),
            files={name: mask(text) for name, text in gateway.files},
            install=gateway.install,
            offers=[f"{route.client}:{route.target}" for route in gateway.routes],
            shimmed=gateway.shimmed,
            engine=gateway.engine,
            last_run=gateway.last_run,
            hops=list(gateway.hops),
            families=list(gateway.families),
            notes=[mask(note) for project, note in settings.notes if project == gateway.project],
            selector=list(map(mask, (*gateway.selector, *settings.repeat_flags))),
        )
        self.route_records = {
            route: RouteRecord(
                gateway=gateway.name,
                version=gateway.version,
                client=route.client,
                backend=route.target,
                judged_as=route.backend if route.alias else "",
                dialect="" if route.dialect == route.target else route.dialect,
                forwarded=route.dialect,
                model=route.model,
                left_out=route in left_out,
                hops=route.hops,
            )
            for route in (*self.routes, *left_out, *self._not_offered)
        }
        self._entered: dict[tuple[Route, str], list[Cell]] = {}
        self.unit_count = sum(len(self.families_of(route)) for route in self.routes)

    @property
    def trouble_text(self) -> str:
        trouble = self.record.trouble
        return self.breakdown or (f"could not start ({trouble.stage}): {trouble.reason}" if trouble else "")

    def key(self, route: Route) -> str:
        return route_key(self._gateway.name, self._gateway.version, route.client, route.target)

    def families_of(self, route: Route) -> list[Family]:
        """Those that this shard sweeps on the route."""
        return [family for family in self._plan.families if self._plan.in_shard(self._gateway, route, family)]

    def installed(self, installed: Installed) -> None:
        self.record.driver, self.record.pin = installed.driver, installed.pin
        self.record.notes += map(self._mask, installed.notes)

    def forwards(self, route: Route, dialect: str) -> None:
        self.route_records[route].forwarded = dialect

    def fail(self, stage: str, reason: str, log: str) -> None:
        self.record.trouble = self._trouble(stage, reason, log)

    def fail_smoke(self, reasons: Mapping[str, str], log: str, *, every: bool) -> None:
        for record in self.route_records.values():
            if record.key in reasons:
                record.trouble = self._trouble("smoke", reasons[record.key], log)
        if every:
            self.fail("smoke", next(iter(reasons.values())), log)

    def break_down(self, reason: str) -> None:
        self.breakdown = self._mask(reason)

    def planned(self, route: Route, family: Family) -> list[Cell]:
        record = self.route_records[route]
        return [
            Cell(
                gateway=record.gateway,
                version=record.version,
                client=record.client,
                backend=record.backend,
                forwarded=record.forwarded,
                family=family.name,
                feature=feature,
                outcome=Outcome.NOT_RUN if is_supported else Outcome.UNSUPPORTED,
                reason="" if is_supported else "its manifest says that it cannot be measured here",
            )
            for feature, is_supported in self._plan.features(family, route, record.forwarded).items()
        ]

    def enter(self, route: Route, family: Family, decision: Decision) -> None:
        self._entered[route, family.name] = decision.cells
        if decision.cited:
            self.route_records[route].tallies[family.name] = decision.tally

    def cells(self, stopped: str) -> Iterator[Cell]:
        """`stopped` says why the run ended early, if it did."""
        for route in self.route_records:
            for family in self._plan.families:
                outcome, reason = self._excuse(route, family, stopped)
                for cell in self._entered.get((route, family.name)) or self.planned(route, family):
                    is_open = cell.outcome is Outcome.NOT_RUN
                    yield msgspec.structs.replace(cell, outcome=outcome, reason=reason) if is_open else cell

    def _excuse(self, route: Route, family: Family, stopped: str) -> tuple[Outcome, str]:
        if route in self._not_offered:
            return Outcome.UNSUPPORTED, "the gateway does not offer this route"
        if self.route_records[route].left_out:
            return Outcome.NOT_RUN, LEFT_OUT
        if family not in self.families_of(route):
            return Outcome.NOT_RUN, "it is in another shard"
        if trouble := self.route_records[route].trouble or self.record.trouble:
            return Outcome.COULD_NOT_START, f"{trouble.stage}: {trouble.reason}"
        if self.breakdown:
            return Outcome.ERROR, self.breakdown
        return Outcome.NOT_RUN, stopped or "no attempt came through the route's noise"

    def _trouble(self, stage: str, reason: str, log: str) -> Trouble:
        return Trouble(stage=stage, reason=self._mask(reason), log=self._mask(log)[-LOG_KEPT:])

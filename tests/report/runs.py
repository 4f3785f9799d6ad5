"""Small runs built by hand, and a made-up one as large as the whole field."""

import json
import random

from click.testing import CliRunner

from sweep.cli.main import cli
from sweep.store.folder import save_run
from sweep.store.records import (
    FAILURES,
    MEASURED,
    Call,
    Cause,
    Cell,
    Evidence,
    Exchange,
    FindingRecord,
    GatewayRecord,
    Message,
    Provenance,
    RouteRecord,
    Run,
    Tally,
    Trouble,
)
from sweep.verdict import RULES_VERSION
from sweep.verdict.defects import with_defects

CHAT = "openai-chat"
HOSTILE = (
    '=1|<img src=x onerror="alert(1)"></script></details>\n# [a](javascript:b) ``` \x1b[2J\x00 ]]> \\|*_$x$'
)


def sweep(*arguments):
    return CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)


def cell(feature, outcome="preserved", *, gateway="alpha", version="1.0", route=f"anthropic:{CHAT}", **more):
    client, backend = route.split(":")
    message = more.pop("message", f"{feature} was {outcome}")
    combination = more.pop("combination", False)
    rule = more.pop("rule", "value-kept")
    fields = {"forwarded": backend, "family": "request"} | more
    made = Cell(
        gateway=gateway,
        version=version,
        client=client,
        backend=backend,
        feature=feature,
        outcome=outcome,
        **fields,
    )
    if outcome in MEASURED:
        made.evidence = f"{made.route} {made.family}:{feature}"
    if outcome in FAILURES:
        made.runs, made.reproduced = 5, 2 if outcome == "flaky" else 5
        made.trigger = made.trigger or [feature]
        finding = FindingRecord(
            outcome="dropped" if outcome == "flaky" else outcome,
            rule=rule,
            field=feature,
            message=message,
            source_path="$.probed",
            source_value=json.dumps(feature),
            native="native_place",
        )
        made.causes = [
            Cause(
                outcome=outcome,
                finding=finding,
                trigger=made.trigger,
                reproduced=made.reproduced,
                runs=5,
                evidence=made.evidence,
                combination=combination,
                disclosed=made.disclosed,
            )
        ]
    return made


def loop(outcome="preserved", name="default-model", *, family="profile", **more):
    """A tool loop of Claude Code, which any failure ends."""
    made = cell(f"claude-code.{name}", outcome, family=family, **more)
    for cause in made.causes:
        cause.finding.blocking = True
    return made


def run_of(cells, **provenance):
    gateways, routes = {}, {}
    for one in cells:
        gateway = gateways.setdefault(
            (one.gateway, one.version),
            GatewayRecord(
                name=one.gateway,
                project=one.gateway,
                version=one.version,
                selector=["--gateway", one.gateway],
            ),
        )
        if one.route not in routes:
            gateway.offers.append(f"{one.client}:{one.backend}")
            routes[one.route] = RouteRecord(
                gateway=one.gateway,
                version=one.version,
                client=one.client,
                backend=one.backend,
                forwarded=one.forwarded,
                model="model-1",
            )
        if one.outcome == "could-not-start":
            gateway.trouble = Trouble(stage="pull", reason=one.reason or "no registry answers")
        if one.outcome in MEASURED:
            tally = Tally(translations=10, lossy=3, lossy_core=2, covered=90, feasible=100)
            routes[one.route].tallies[one.family] = tally
    fields = {
        "tool_version": "0.1.0",
        "started": "2026-01-02T03:04:05Z",
        "probes": "probes-1",
        "rules": RULES_VERSION,
        "strength": 2,
        "runs": 5,
        "families": sorted({one.family for one in cells}),
    }
    return Run(
        provenance=Provenance(**fields | provenance),
        gateways=list(gateways.values()),
        routes=list(routes.values()),
        cells=list(cells),
    )


def evidence_of(one):
    def call(dialect, body):
        answer = Message(body='{"text": "fine"}')
        return Call(
            path="/v1/x", dialect=dialect, request=Message(body=json.dumps(body)), response=answer, status=200
        )

    sent = {"model": "model-1", "probed": one.feature}
    forwarded = {"model": "model-1"} if one.causes else sent
    exchange = Exchange(client=call(one.client, sent), backend=[call(one.forwarded, forwarded)])
    return Evidence(
        id=one.evidence, route=one.route, family=one.family, features=[one.feature], exchanges=[exchange]
    )


def save(folder, run):
    run = run_of(run) if isinstance(run, list) else run
    run.cells = with_defects(run.cells)
    save_run(folder, run, [evidence_of(one) for one in run.cells if one.evidence])
    return folder


def hostile_run():
    named = {"gateway": HOSTILE, "version": HOSTILE}
    run = run_of(
        [
            cell(HOSTILE, "dropped", message=HOSTILE, rule=HOSTILE, combination=True, **named),
            cell(HOSTILE, "altered", family="profile", **named),
            cell(HOSTILE, "altered", family="live", **named),
            cell(HOSTILE),
            cell("seed", "could-not-start", gateway="gone", reason=HOSTILE),
        ],
        stopped=HOSTILE,
    )
    run.cells[0].causes[0].log, run.gateways[0].restarts = HOSTILE, {HOSTILE: 1}
    run.routes[0].tallies["request"].noise = {HOSTILE: 1}
    for gateway in run.gateways:
        gateway.settings, gateway.notes, gateway.engine = [HOSTILE], [HOSTILE], HOSTILE
        gateway.homepage, gateway.pin = "javascript:alert(1)", HOSTILE
    return run


def whole_field():
    """25 columns, 14 of them measured, on 200 routes of 150 features."""
    chance = random.Random(1)
    dialects = ["anthropic", CHAT, "openai-responses", "gemini", "ollama"]
    routes = [f"{client}:{backend}" for client in dialects[:4] for backend in dialects]
    families = ["request"] * 7 + ["reply"] * 2 + ["stream"] * 3 + ["round-trip", "fault", "malformed"]
    cells = []
    for number in range(25):
        for route in chance.sample(routes, 10 if number < 14 else 5):
            for index in range(150):
                fails = chance.random() < (0.45 if index % 3 == 0 else 0.03)
                outcome = chance.choice(FAILURES) if fails else "preserved"
                cells.append(
                    cell(
                        f"some_feature.number_{index}",
                        outcome if number < 14 else "could-not-start",
                        gateway=f"gateway-{number}",
                        route=route,
                        family=families[index // 10],
                    )
                )
    return run_of(cells)

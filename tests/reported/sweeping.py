"""Sweeps one re-enactment a family at a time, until a cell shows it. Only a miss needs every family."""

import fcntl
import shlex
import sys
from dataclasses import dataclass, field

from sweep.cli.options import parse_route
from sweep.compare.setbacks import setbacks_of, steady_causes
from sweep.drivers.selection import select
from sweep.families import DEFAULT_FAMILIES
from sweep.run.settings import Settings
from sweep.run.sweep import run_sweep
from sweep.store.folder import HEADER, load_run
from sweep.store.records import Outcome

from .corpus import HERE
from .exchange import BREAK, PAUSE, STALL

# A sweep starts its gateway in another folder.
_LAUNCH = (
    f"import sys; sys.path.insert(0, {str(HERE.parent.parent)!r}); "
    "from tests.reported.stand_in import main; main(*sys.argv[1:])"
)


class NotSwept(Exception):
    """The sweep, or its control, failed for a reason of its own."""


@dataclass
class Result:
    """`catches` describe cells. `stopped` is why the route could not start, which a report shows too."""

    catches: list[str] = field(default_factory=list)
    stopped: str = ""


def sweep(out, route, family, report=None):
    """The cells of one family on one route, with a report's bug or as its control."""
    bug = [str(report.folder.resolve()), report.id] if report else []
    out = out.resolve() / f"{report.id if report else route.replace(':', '-to-')}-{family}"
    errors, routes = out.with_name(f"{out.name}.errors"), (parse_route(route),)
    arguments = ["{port}", "{upstream}", "{upstream_key}", route, str(errors), *bug]
    command = shlex.join([sys.executable, "-S", "-c", _LAUNCH, *arguments])
    settings = Settings(out=out, routes=routes, families=(family,), runs=1, sdk_notes=False)
    with out.with_name(f"{out.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a control is swept once, by whoever needs it first
        is_swept = (out / HEADER).exists()
        run = load_run(out) if is_swept else run_sweep(select(routes=routes, command=command), settings).run
    if errors.exists():
        raise NotSwept(f"the re-enactment has a mistake:\n{errors.read_text()}")
    if run.provenance.stopped:
        raise NotSwept(run.provenance.stopped)
    return run.cells


def likeliest_first(exchange):
    steps = exchange.answer if isinstance(exchange.answer, list) else []
    is_streamed = bool(steps or exchange.request.get("stream"))
    hints = {
        "endpoint": exchange.path and "stream" not in exchange.path,
        "transport": exchange.client_leaves or PAUSE in steps,
        "fault": getattr(exchange.answer, "status", 0) >= 400 or BREAK in steps or STALL in steps,
        "stream": is_streamed,
        "reply": exchange.answer and not is_streamed and not callable(exchange.answer),
        "request": True,
        "round-trip": True,
    }
    return list(dict.fromkeys([*(name for name, hint in hints.items() if hint), *DEFAULT_FAMILIES]))


def catching(cells, control):
    """A line for each cell with a failing cause that its control lacks, as `sweep diff` sees it."""
    before = {cell.feature: cell for cell in control}
    for cell in cells:
        old = before.get(cell.feature)
        for cause in ([each.cause for each in setbacks_of(old, cell)] if old else steady_causes(cell))[:1]:
            trigger = f" with {' + '.join(cause.trigger)}" if set(cause.trigger) - {cell.feature} else ""
            yield f"{cell.family} {cell.feature}{trigger}: {cause.outcome}: {cause.finding.message[:160]}"


def _why_stopped(cells):
    return next((cell.reason for cell in cells if cell.outcome == Outcome.COULD_NOT_START), "")


def hunt(out, report):
    for family in likeliest_first(report.exchange):
        cells = sweep(out, report.route, family, report)
        if not (stopped := _why_stopped(cells)) and not any(map(steady_causes, cells)):
            continue
        control = sweep(out, report.route, family)
        if reason := _why_stopped(control):
            raise NotSwept(f"its control could not start: {reason}")
        if (catches := list(catching(cells, control))) or stopped:
            return Result(catches, stopped)
    return Result()

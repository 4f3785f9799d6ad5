"""Sweeps the re-enactment of each reported bug, and prints the share that is caught."""

import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from sweep.store.folder import load_run
from sweep.store.records import FAILURES

from .corpus import HERE, batches, read_batch

# A sweep starts its gateway in another folder.
_LAUNCH = (
    f"import sys; sys.path.insert(0, {str(HERE.parent.parent)!r}); "
    "from tests.reported.stand_in import main; main(*sys.argv[1:])"
)


_NOTHING_MEASURED = 3


class NotSwept(Exception):
    """The sweep, or its control, failed for a reason of its own."""


class NotMeasured(Exception):
    """The sweep gave up on the gateway, as it does when even the plainest call fails. No cell fails."""


def sweep(out, route, report=None):
    """The cells of one route, with a report's bug or as its control."""
    bug = [str(report.folder.resolve()), report.id] if report else []
    out = out.resolve() / (report.id if report else f"control-{route.replace(':', '-to-')}")
    errors = out.with_suffix(".errors")
    arguments = ["{port}", "{upstream}", "{upstream_key}", route, str(errors), *bug]
    command = shlex.join([sys.executable, "-S", "-c", _LAUNCH, *arguments])
    words = ["run", "--command", command, "--route", route, "--runs", "1", "--no-sdk-notes", "--out", out]
    done = subprocess.run([sys.executable, "-m", "sweep", *words], capture_output=True, text=True)
    if errors.exists():
        raise NotSwept(f"the re-enactment has a mistake:\n{errors.read_text()}")
    said = " ".join((done.stderr + done.stdout).split())
    if report and done.returncode == _NOTHING_MEASURED:
        raise NotMeasured(said.partition("not measured: ")[2][:300] or said[-300:])
    if done.returncode:
        raise NotSwept(f"exit {done.returncode}: {said[-300:]}")
    return load_run(out).cells


def catching(cells, control):
    """The cells that fail with the bug and not with its control."""
    failing = {(cell.family, cell.feature) for cell in control if cell.outcome in FAILURES}
    return [cell for cell in cells if cell.outcome in FAILURES and (cell.family, cell.feature) not in failing]


def shares(reports, caught):
    groups = {folder.name: [] for folder in sorted({report.folder for report in reports})}
    for report in reports:
        for name in (report.folder.name, report.symptom):
            groups.setdefault(name, []).append(report)
    for name, group in (groups | {"all": reports}).items():
        count = sum(report.id in caught for report in group)
        yield f"{name}: {count} of {len(group)} caught ({count / len(group):.0%})"


def choose(names):
    known = [report for folder in batches() for report in read_batch(folder)]
    chosen = {} if names else {report.id: report for report in known}
    for name in names:
        found = [report for report in known if name in (report.id, report.folder.name)]
        if not found and not Path(name, "reports.toml").is_file():
            raise click.UsageError(f"{name!r} is no report's id, batch's name or batch's folder")
        chosen |= {report.id: report for report in found or read_batch(Path(name))}
    if not chosen:
        raise click.UsageError(f"there is no batch in {HERE}; name a batch's folder")
    return list(chosen.values())


def _show(report, cells, control, most):
    """Whether it was caught."""
    found = catching(cells, control)
    click.echo(f"{'caught' if found else 'MISSED'} {report.id} {report.route} {report.address}")
    click.echo(f"    {report.summary}")
    for cell in found[:most]:
        trigger = f" with {' + '.join(cell.trigger)}" if cell.trigger not in ([], [cell.feature]) else ""
        click.echo(f"    - {cell.family} {cell.feature}: {cell.outcome}{trigger}")
    if len(found) > most:
        click.echo(f"    - and {len(found) - most} more")
    return bool(found)


def _score(reports, out, pool, most):
    controls = {route: pool.submit(sweep, out, route) for route in sorted({each.route for each in reports})}
    sweeps = [pool.submit(sweep, out, report.route, report) for report in reports]
    caught, unmeasured, is_whole = set(), [], True
    for report, cells in zip(reports, sweeps, strict=True):
        try:
            control = controls[report.route].result()
            if _show(report, cells.result(), control, most):
                caught.add(report.id)
        except NotMeasured as error:
            _show(report, [], [], most)
            click.echo(f"    not measured: {error}")
            unmeasured.append(report.id)
        except NotSwept as error:
            click.echo(f"NOT SWEPT {report.id} {report.route}: {error}")
            is_whole = False
    click.echo()
    for route, control in controls.items():
        if not control.exception() and (failing := catching(control.result(), [])):
            click.echo(f"The control of {route} has {len(failing)} failing cells, which can catch nothing.")
    click.echo("\n".join(shares(reports, caught)))
    click.echo(f"not caught: {' '.join(each.id for each in reports if each.id not in caught) or 'none'}")
    if unmeasured:
        click.echo(f"of those, stopped the sweep before it had a cell: {' '.join(unmeasured)}")
    return is_whole


@click.command()
@click.argument("names", nargs=-1)
@click.option("--jobs", default=2, show_default=True, type=click.IntRange(1), help="Sweeps at once.")
@click.option(
    "--cells", default=8, show_default=True, type=click.IntRange(0), help="The most to print for a bug."
)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Keep the runs in this new folder."
)
def main(names, jobs, cells, out):
    """NAMES are batches, their folders, or reports' ids. Default: every batch.

    Exits 1 if a sweep failed. Its bug counts as not caught.
    """
    reports = choose(names)
    with tempfile.TemporaryDirectory() as spare, ThreadPoolExecutor(jobs) as pool:
        is_whole = _score(reports, out or Path(spare), pool, cells)
    sys.exit(0 if is_whole else 1)


if __name__ == "__main__":
    main()

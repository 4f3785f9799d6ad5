"""Sweeps the re-enactment of each reported bug, and prints the share that is caught."""

import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from sweep.families import FEATURE_FAMILIES, load_catalog

from .corpus import HERE, batches, read_batch
from .sweeping import NotSwept, hunt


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


def _hunt(out, folder, report_id):
    """A report's hooks cannot be sent to another process."""
    return hunt(out, next(report for report in read_batch(folder) if report.id == report_id))


def _show(report, result, most):
    """Whether it was caught."""
    lines = [f"could not start: {result.stopped}"] if result.stopped else result.catches
    click.echo(f"{'caught' if lines else 'MISSED'} {report.id} {report.route} {report.address}")
    click.echo(f"    {report.summary}")
    for line in lines[:most]:
        click.echo(f"    - {line}")
    if len(lines) > most:
        click.echo(f"    - and {len(lines) - most} more")
    return bool(lines)


def _score(reports, out, pool, most):
    hunts = [pool.submit(_hunt, out, report.folder, report.id) for report in reports]
    caught, stopped, is_whole = set(), [], True
    for report, hunted in zip(reports, hunts, strict=True):
        try:
            result = hunted.result()
        except NotSwept as error:
            click.echo(f"NOT SWEPT {report.id} {report.route}: {error}")
            is_whole = False
            continue
        if _show(report, result, most):
            caught.add(report.id)
        if result.stopped:
            stopped.append(report.id)
    click.echo("\n".join(["", *shares(reports, caught)]))
    if stopped:
        click.echo(f"caught because the route could not start: {' '.join(stopped)}")
    click.echo(f"not caught: {' '.join(each.id for each in reports if each.id not in caught) or 'none'}")
    return is_whole


@click.command()
@click.argument("names", nargs=-1)
@click.option("--jobs", default=3, show_default=True, type=click.IntRange(1), help="Sweeps at once.")
@click.option(
    "--cells", default=4, show_default=True, type=click.IntRange(0), help="The most to print for a bug."
)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Keep the runs in this new folder."
)
def main(names, jobs, cells, out):
    """NAMES are batches, their folders, or reports' ids. Default: every batch.

    Exits 1 if a sweep failed. Its bug counts as not caught.
    """
    reports = choose(names)
    if out and out.exists():
        raise click.UsageError(f"--out: {out} exists, and its runs may be of other code; name a new folder")
    for family in FEATURE_FAMILIES:  # once, for all the workers
        load_catalog().space(family, "anthropic", "openai-chat")
    forking = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as spare, ProcessPoolExecutor(jobs, forking) as pool:
        (out := out or Path(spare)).mkdir(parents=True, exist_ok=True)
        is_whole = _score(reports, out, pool, cells)
    sys.exit(0 if is_whole else 1)


if __name__ == "__main__":
    main()

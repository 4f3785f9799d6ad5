"""`sweep accept`."""

from pathlib import Path

import click

from sweep.atomic import write_atomically
from sweep.cli.output import check_writable
from sweep.errors import InputError
from sweep.store.folder import load_run
from sweep.store.records import MEASURED, Outcome
from sweep.terminal import printable


@click.command()
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path, dir_okay=False), help="Write or update FILE.")
def command(folder: Path, output: Path | None) -> None:
    """Write the losses of RUN as accepted, one entry a cause, for --accepted.

    An existing FILE keeps its reasons, and its entries for cells that RUN did not measure.
    """
    from sweep.compare.accepting import NO_REASON, acceptance
    from sweep.report.layout import counted

    check_writable("--output", output)
    run = load_run(folder)
    if not any(cell.outcome in MEASURED for cell in run.cells):
        raise InputError(f"{folder}: the run measured nothing, so it has no losses to accept; sweep again")
    result = acceptance(run, output if output and output.is_file() else None)
    if output:
        write_atomically(output, result.text)
    else:
        click.echo(result.text, nl=False)
    notes = [f"Removed, as the loss is gone: {entry.name} ({entry.reason})" for entry in result.removed]
    notes += [f"Narrowed to the causes that this run has: {entry.name}" for entry in result.narrowed]
    notes.append(f"Added {counted(len(result.added), 'entry', 'entries')}.")
    if unexplained := sum(entry.reason == NO_REASON for entry in result.added):
        notes.append(f"Give a reason in place of {NO_REASON!r} in {unexplained:,} of them.")
    if unmeasured := sum(cell.outcome not in (*MEASURED, Outcome.UNSUPPORTED) for cell in run.cells):
        notes.append(f"Not measured, which cannot be accepted: {counted(unmeasured, 'cell')}.")
    click.echo("\n".join(map(printable, notes)), err=True)

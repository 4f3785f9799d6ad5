"""`sweep merge`."""

from pathlib import Path

import click

from sweep.terminal import printable


@click.command()
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), metavar="RUN", help="Write here."
)
@click.option("--replace", is_flag=True, help="A later run's gateways replace those of the same name.")
def command(runs: tuple[Path, ...], out: Path, replace: bool) -> None:
    """Join RUNS: the shards of one run, or runs of different gateways or versions."""
    from sweep.compare.merging import merge
    from sweep.report.layout import counted

    run = merge(runs, out, replace_gateways=replace)
    not_run = sum(cell.outcome == "not-run" for cell in run.cells)
    size = f"{counted(len(run.cells), 'cell')} in {counted(len(run.gateways), 'column')}"
    click.echo(printable(f"{out}: {size}, {not_run:,} not-run"))
    if run.provenance.shards:
        click.echo(
            printable(f"Some shards are missing; it has {', '.join(run.provenance.shards)}."), err=True
        )

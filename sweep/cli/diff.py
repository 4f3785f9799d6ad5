"""`sweep diff`."""

from pathlib import Path

import click

from sweep.atomic import write_atomically
from sweep.cli.options import probe_folder_option
from sweep.cli.output import check_writable
from sweep.cli.runs import or_published


@click.command()
@click.argument("old", type=click.Path(path_type=Path), callback=or_published)
@click.argument("new", type=click.Path(path_type=Path))
@click.option(
    "--format", "form", type=click.Choice(["text", "md", "json"]), default="text", show_default=True
)
@click.option("--accepted", type=click.Path(path_type=Path), metavar="FILE", help="Losses that do not gate.")
@click.option("-o", "--output", type=click.Path(path_type=Path, dir_okay=False), help="Write to FILE.")
@probe_folder_option
def command(
    old: Path, new: Path, form: str, accepted: Path | None, output: Path | None, probe_folder: Path | None
) -> None:
    """Compare the run folders OLD and NEW. Exit 1 if anything got worse.

    A run that was judged by other rules is first judged again from its stored bytes.
    """
    from sweep.compare.diff_report import diff_text
    from sweep.compare.gate import load_gate
    from sweep.run.replay import by_todays_rules

    check_writable("--output", output)
    diff = load_gate(old, accepted, probe_folder).diff(by_todays_rules(new, probe_folder))
    if output:
        write_atomically(output, diff_text(diff, form))
    else:
        click.echo(diff_text(diff, form), nl=False)
    click.get_current_context().exit(int(diff.worse))

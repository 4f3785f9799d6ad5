"""`sweep explain`."""

from pathlib import Path

import click

from sweep.cli.report import rule_sentences
from sweep.cli.runs import or_published


@click.command()
@click.argument("run", type=click.Path(path_type=Path), callback=or_published)
@click.argument("gateway")
@click.argument("feature")
@click.option("--route", default="", metavar="CLIENT:BACKEND", help="The cell on this route.")
@click.option("--family", default="", metavar="FAMILY", help="The cell of this family.")
@click.option("--markdown", is_flag=True, help="Write a bug report ready to paste. Nothing is posted.")
def command(run: Path, gateway: str, feature: str, route: str, family: str, markdown: bool) -> None:
    """Show the bytes behind FEATURE's cell for GATEWAY (NAME or NAME@VERSION) in the run folder RUN.

    Where several cells match, the worst is shown and the rest are listed.
    """
    from sweep.report.explain import CellQuery, explanation

    query = CellQuery(gateway, feature, route, family)
    click.echo(explanation(run, query, rule_sentences(), markdown=markdown), nl=False)

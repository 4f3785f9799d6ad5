"""`sweep probes`: the features, the arrays, and the bytes of one probe."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from sweep.backends.registry import backend_named
from sweep.cli.options import parse_route, probe_folder_option
from sweep.datafiles import suggestion
from sweep.dialects import CLIENT_DIALECTS, DEFAULT_DIALECT, DIALECTS, WIRE_DIALECTS
from sweep.errors import InputError
from sweep.families import FEATURE_FAMILIES, load_catalog
from sweep.plan.catalog import Catalog
from sweep.plan.listing import LISTING_FORMAT, family_listing, listing_text, probe_bytes
from sweep.terminal import printable


@click.command()
@click.option("--strength", type=click.IntRange(1, 4), default=2, metavar="T", help="1 to 4. Default: 2.")
@click.option(
    "--family", "families", multiple=True, type=click.Choice(FEATURE_FAMILIES), help="Default: all."
)
@click.option("--client", type=click.Choice(CLIENT_DIALECTS), help="Short for its same-dialect route.")
@click.option("--route", metavar="CLIENT:BACKEND", help="Default: anthropic:anthropic.")
@click.option("--show", "shown", multiple=True, metavar="FEATURE", help="Print the probe of these features.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the factors and every row.")
@probe_folder_option
def command(strength: int, families: Sequence[str], probe_folder: Path | None, **flags: Any) -> None:
    """List features, and the covering arrays with their coverage recounted.

    With --show, print the request of one probe instead. In the families that judge the backend's
    answer, that answer follows on the next line.
    """
    client, backend = _route(flags["client"], flags["route"])
    catalog = load_catalog(probe_folder)
    if flags["shown"]:
        if flags["as_json"] or len(families) > 1:
            raise InputError("--show prints one probe's bytes; give at most one --family, and no --json")
        _show(catalog, families[0] if families else "request", client, backend, flags["shown"])
        return
    chosen = [family for family in FEATURE_FAMILIES if family in (families or FEATURE_FAMILIES)]
    if strength > 2:
        click.echo(
            f"An array of strength {strength} is built on first use, which can take minutes.", err=True
        )
    listings = [family_listing(catalog, family, client, backend, strength) for family in chosen]
    if flags["as_json"]:
        head = {"format": LISTING_FORMAT, "probes": catalog.digest, "strength": strength}
        click.echo(json.dumps(head | {"families": listings}))
    else:
        click.echo(printable(listing_text(listings, strength), keep_lines=True))


def _route(client: str | None, route: str | None) -> tuple[str, str]:
    if client and route:
        raise InputError("--client and --route both choose the client; give one of them")
    if route:
        client, backend = parse_route(route)
        return client, backend_named(backend).dialect
    return (
        client or DEFAULT_DIALECT.name,
        client if client in WIRE_DIALECTS and client else DEFAULT_DIALECT.name,
    )


def _show(catalog: Catalog, family: str, client: str, backend: str, features: Sequence[str]) -> None:
    space = catalog.space(family, client, backend)
    for name in features:
        if name not in space.features:
            cure = suggestion(name, list(space.features)) if space.features else "choose another --family"
            raise InputError(f"--show: {client}:{backend} has no {family} feature {name!r}; {cure}")
    row = frozenset(features)
    if not space.allows(row):
        raise InputError(f"--show: no valid probe holds {' and '.join(features)}; leave one out")
    click.echo(
        probe_bytes(space.probe(row, DIALECTS[backend].default_model), catalog.traits(family), backend),
        nl=False,
    )

"""What `sweep probes` shows: the features of a space, and its array with the coverage recounted."""

from collections.abc import Sequence

from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.dialects.writing import compact
from sweep.plan.catalog import Catalog
from sweep.plan.loading import FamilyTraits
from sweep.plan.probe import Probe

LISTING_FORMAT = 1


def family_listing(catalog: Catalog, family: str, client: str, backend: str, strength: int) -> Json:
    space = catalog.space(family, client, backend)
    rows, model = space.rows(strength), space.model
    covered, feasible = space.coverage(strength, rows)
    return {
        "family": family,
        "client": client,
        "backend": backend,
        "source": backend if catalog.traits(family).judges_answers else client,
        "features": [
            {
                "name": name,
                "about": catalog.describe(family, name),
                "needs": sorted(space.alone(name) - {name}),
            }
            for name in space.features
        ],
        "factors": {factor.name: factor.levels for factor in model.factors},
        "excludes": model.excludes,
        "rows": [sorted(row) for row in rows],
        "covered": covered,
        "feasible": feasible,
    }


def listing_text(listings: Sequence[Json], strength: int) -> str:
    """Each family's features, then one line for each family with its array."""
    lines = []
    for listing in listings:
        width = max((len(feature["name"]) for feature in listing["features"]), default=0)
        lines.append(f"{listing['family']}, from {listing['source']}")
        lines += [f"  {feature['name']:<{width}}  {feature['about']}" for feature in listing["features"]]
        lines.append("")
    lines.append(f"{'family':<10}  features  factors   rows  tuples covered at strength {strength}")
    for listing in listings:
        covered, feasible = listing["covered"], listing["feasible"]
        coverage = f"{covered}/{feasible} ({100 * covered // feasible}%)" if feasible else "-"
        counts = f"{len(listing['features']):>8}  {len(listing['factors']):>7}  {len(listing['rows']):>5}"
        lines.append(f"{listing['family']:<10}  {counts}  {coverage}")
    return "\n".join(lines)


def probe_bytes(probe: Probe, family: FamilyTraits, backend: str) -> bytes:
    """The request on one line and, where it is what is judged, the backend's answer after it."""
    writer, script, model = DIALECTS[backend].writer, probe.script, DIALECTS[backend].default_model
    if not family.judges_answers:
        answer = b""
    elif probe.stream:
        answer = b"".join(writer.stream(script.reply, model, script.style))
    else:
        answer = compact(writer.reply(script.reply, model, script.style)).encode() + b"\n"
    return probe.body + b"\n" + answer

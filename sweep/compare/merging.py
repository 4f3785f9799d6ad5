"""Shards, or runs of different gateways, joined into one run."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from sweep.errors import InputError
from sweep.store.folder import load_run, read_evidence, save_run
from sweep.store.journal import exclusive_use, read_plan
from sweep.store.records import MEASURED, Cell, Evidence, GatewayRecord, Provenance, RouteRecord, Run
from sweep.verdict.defects import with_defects

_MUST_MATCH = {"probes": "probe sets", "rules": "rules", "strength": "strengths", "runs": "numbers of runs"}
_CONFLICT_CURE = "leave one run out, or let the later one win with --replace"


@dataclass(frozen=True, eq=False)
class _Part:
    folder: Path
    run: Run


def _refuse_unlike(parts: Sequence[_Part]) -> None:
    first = parts[0]
    for part in parts[1:]:
        for name, label in _MUST_MATCH.items():
            ours, theirs = getattr(first.run.provenance, name), getattr(part.run.provenance, name)
            if ours != theirs:
                raise InputError(
                    f"{part.folder}: cannot be merged with {first.folder}, as their {label} differ "
                    f"({theirs} and {ours}); sweep both with the same release and options"
                )
    dealings = {shard.partition("/")[2] for part in parts for shard in part.run.provenance.shards}
    if len(dealings) > 1:
        raise InputError(
            f"the runs are shards of {' and of '.join(sorted(dealings))}; merge each set of shards by itself"
        )


def _without_replaced(parts: Sequence[_Part]) -> list[_Part]:
    kept, later = [], set[str]()
    for part in reversed(parts):
        run = part.run
        if run.provenance.shards and part is not parts[0]:
            raise InputError(f"{part.folder}: a shard cannot replace a gateway; merge its shards first")
        rest = replace(
            run,
            gateways=[gateway for gateway in run.gateways if gateway.name not in later],
            routes=[route for route in run.routes if route.gateway not in later],
            cells=[cell for cell in run.cells if cell.gateway not in later],
        )
        later |= {gateway.name for gateway in run.gateways}
        if rest.gateways:
            kept.append(_Part(part.folder, rest))
    return kept[::-1] or [parts[-1]]


def _provenance(parts: Sequence[_Part]) -> Provenance:
    each = [part.run.provenance for part in parts]
    shards = {shard for one in each for shard in one.shards}
    complete = any(str(len(shards)) == shard.partition("/")[2] for shard in shards)
    return replace(
        each[0],
        started=min(one.started for one in each),
        seconds=sum(one.seconds for one in each),
        families=list(dict.fromkeys(family for one in each for family in one.families)),
        platform="; ".join(dict.fromkeys(one.platform for one in each)),
        shards=[] if complete else sorted(shards, key=lambda shard: (len(shard), shard)),
        sdks={name: version for one in each for name, version in one.sdks.items()},
        stopped="; ".join(dict.fromkeys(one.stopped for one in each if one.stopped)),
    )


def _gateways(parts: Sequence[_Part], cells: list[tuple[_Part, Cell]], started: str) -> list[GatewayRecord]:
    seen: dict[tuple[str, str], list[tuple[_Part, GatewayRecord]]] = defaultdict(list)
    for part in parts:
        for gateway in part.run.gateways:
            seen[gateway.name, gateway.version].append((part, gateway))
    gateways, speakers = [], {(part, cell.gateway, cell.version) for part, cell in cells}
    for (name, version), records in seen.items():
        owner, best = max(records, key=lambda record: (bool(record[1].driver), not record[1].trouble))
        for part, other in records:
            if other.identity != best.identity:
                raise InputError(
                    f"{part.folder}: its {name} {version} is another build or config than that of "
                    f"{owner.folder}; {_CONFLICT_CURE}"
                )
        # A run that gave no cell, such as one named twice, gives no restarts either.
        counts = (Counter(each.restarts) for part, each in records if (part, name, version) in speakers)
        best = replace(best, restarts=dict(sum(counts, Counter[str]())))
        day = owner.run.provenance.started[:10]
        later = day != started[:10] and len(records) == 1
        gateways.append(replace(best, notes=[*best.notes, f"Measured on {day}."]) if later else best)
    return gateways


def _routes(parts: Sequence[_Part]) -> list[RouteRecord]:
    seen: dict[str, list[RouteRecord]] = defaultdict(list)
    for part in parts:
        for route in part.run.routes:
            seen[route.key].append(route)
    return [
        replace(
            max(records, key=lambda route: (bool(route.tallies), bool(route.trouble), not route.left_out)),
            tallies={family: t for route in reversed(records) for family, t in route.tallies.items()},
        )
        for records in seen.values()
    ]


def _standing(part: _Part, cells: list[Cell]) -> int:
    """Who speaks for a unit: a run that swept it, or else a shard that tried to, or else any."""
    if all(cell.outcome in ("not-run", "unsupported") for cell in cells):
        return 0
    swept = any(cell.outcome in MEASURED for cell in cells)
    return 2 if swept or not part.run.provenance.shards else 1


def _unit_cells(claims: dict[_Part, list[Cell]]) -> list[tuple[_Part, Cell]]:
    best = max(_standing(part, cells) for part, cells in claims.items())
    chosen: dict[str, tuple[_Part, Cell]] = {}
    for part, cells in claims.items():
        for cell in cells if _standing(part, cells) == best else []:
            owner, earlier = chosen.setdefault(cell.feature, (part, cell))
            if earlier.outcome == "not-run":
                chosen[cell.feature] = part, cell
            elif cell.outcome not in (earlier.outcome, "not-run"):
                raise InputError(
                    f"{part.folder}: {cell.route} {cell.family}:{cell.feature} is {cell.outcome}, "
                    f"but {earlier.outcome} in {owner.folder}; {_CONFLICT_CURE}"
                )
    return list(chosen.values())


def _cells(parts: Sequence[_Part]) -> list[tuple[_Part, Cell]]:
    """A unit is a family on a route: what `--shard` deals out."""
    units: dict[tuple[str, str], dict[_Part, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        for cell in part.run.cells:
            units[cell.route, cell.family][part].append(cell)
    return [chosen for claims in units.values() for chosen in _unit_cells(claims)]


def _evidence(parts: Sequence[_Part], cells: list[tuple[_Part, Cell]]) -> Iterator[Evidence]:
    written: set[str] = set()
    for part in parts:
        units = {(cell.route, cell.family) for owner, cell in cells if owner is part}
        for evidence in read_evidence(part.folder):
            if (evidence.route, evidence.family) in units and evidence.id not in written:
                written.add(evidence.id)
                yield evidence


def merge(folders: Sequence[Path], out: Path, *, replace_gateways: bool = False) -> Run:
    """Write the joined run to `out`, which may be one of `folders`. A refusal writes nothing."""
    parts = [_Part(folder, load_run(folder)) for folder in folders]
    if replace_gateways:
        parts = _without_replaced(parts)
    _refuse_unlike(parts)
    provenance, cells = _provenance(parts), _cells(parts)
    run = Run(
        provenance=provenance,
        gateways=_gateways(parts, cells, provenance.started),
        routes=_routes(parts),
        cells=with_defects(cell for _, cell in cells),
        descriptions={name: line for part in parts for name, line in part.run.descriptions.items()},
    )
    with exclusive_use(out):
        save_run(out, run, _evidence(parts, cells))
        if read_plan(out):  # it describes the run that was here, which a replay would bring back
            shutil.rmtree(out / "journal")
    return run

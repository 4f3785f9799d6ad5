"""Reading and writing a run folder.

`run.json` names the two data files by their content, and is replaced last. So a crash or a full disk
at any moment leaves the earlier run whole.
"""

import hashlib
import io
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
import zstandard

from sweep.atomic import replacing, write_atomically
from sweep.errors import InputError
from sweep.store.format1 import upgraded, upgraded_cell
from sweep.store.records import FORMAT_VERSION, Cell, Evidence, Record, Run

HEADER = "run.json"
_SUFFIX = ".jsonl.zst"
R = TypeVar("R", bound=Record)


class _Header(msgspec.Struct):
    format: int
    cells: str
    evidence: str
    run: Run


class _Versioned(msgspec.Struct):
    format: int


class _OfClient(msgspec.Struct):
    client: str


def load_run(folder: Path, *, client: str | None = None) -> Run:
    """With `client`, the cells of other clients are left out, which is quicker."""
    header, peek = _read_header(folder), msgspec.json.Decoder(_OfClient).decode
    cells = _read_records(folder, header.cells, Cell, lambda line: not client or peek(line).client == client)
    header.run.cells = list(map(upgraded_cell, cells) if header.format == 1 else cells)
    gateways = {(gateway.name, gateway.version) for gateway in header.run.gateways}
    for route in header.run.routes:
        if (route.gateway, route.version) not in gateways:
            raise _damaged(folder, f"{HEADER} has no record of the gateway of {route.key!r}")
    routes = {route.key for route in header.run.routes}
    for cell in header.run.cells:
        if cell.route not in routes:
            raise _damaged(folder, f"{HEADER} has no record of the route {cell.route!r}")
    return header.run


def read_evidence(folder: Path, ids: Collection[str] | None = None) -> Iterator[Evidence]:
    """The stored bytes, one attempt at a time: all of them, or those with the given ids.

    It ends with an error if one that is asked for, or that a cell cites, is not there.
    """
    header = _read_header(folder)
    cells = _read_records(folder, header.cells, Cell)
    cited = (name for cell in cells for name in (cell.evidence, *(one.evidence for one in cell.causes)))
    missing = set(cited if ids is None else ids) - {""}
    for evidence in _read_records(folder, header.evidence, Evidence):
        missing.discard(evidence.id)
        if ids is None or evidence.id in ids:
            yield upgraded(evidence) if header.format == 1 else evidence
        if ids is not None and not missing:
            return
    if missing:
        raise _damaged(folder, f"{header.evidence} has no record of the attempt {min(missing)!r}")


def save_run(folder: Path, run: Run, evidence: Iterable[Evidence], *, hurried: bool = False) -> None:
    """`evidence` may be read lazily from the folder that is being replaced. `hurried` packs it less."""
    level = 1 if hurried else 10
    header = _Header(
        format=FORMAT_VERSION,
        cells=_write_records(folder, "cells", run.cells, level),
        evidence=_write_records(folder, "evidence", evidence, level),
        run=msgspec.structs.replace(run, cells=[]),
    )
    write_atomically(folder / HEADER, msgspec.json.format(msgspec.json.encode(header), indent=1) + b"\n")
    for stem in ("cells", "evidence"):
        for path in folder.glob(f"{stem}-*{_SUFFIX}"):
            if path.name not in (header.cells, header.evidence):
                path.unlink()


def _damaged(folder: Path, why: object) -> InputError:
    return InputError(f"{folder}: the run is damaged ({why}); restore it or sweep again")


def _read_header(folder: Path) -> _Header:
    try:
        raw = (folder / HEADER).read_bytes()
    except OSError as error:
        unfinished = (folder / "journal").is_dir()
        cure = "finish it with `sweep run --resume`" if unfinished else "name a folder that `sweep run` wrote"
        raise InputError(f"{folder}: not a finished run ({HEADER}: {error.strerror}); {cure}") from None
    try:
        version = msgspec.json.decode(raw, type=_Versioned).format
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder}: the run has format {version}, newer than the format {FORMAT_VERSION} "
                "that this release reads; upgrade gateway-sweep"
            )
        return msgspec.json.decode(raw, type=_Header)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _damaged(folder, f"{HEADER}: {error}") from None


def _data_file_name(stem: str, path: Path) -> str:
    with path.open("rb") as file:
        return f"{stem}-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}{_SUFFIX}"


def _read_records(
    folder: Path, name: str, kind: type[R], is_wanted: Callable[[bytes], bool] = bool
) -> Iterator[R]:
    path, decoder = folder / Path(name).name, msgspec.json.Decoder(kind)
    try:
        if _data_file_name(name.partition("-")[0], path) != name:
            raise _damaged(folder, f"{path.name} does not match its digest")
        with path.open("rb") as file:
            lines = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file))
            yield from map(decoder.decode, filter(is_wanted, lines))
    except OSError as error:
        raise _damaged(folder, f"{path.name}: {error.strerror}") from None
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise _damaged(folder, f"{path.name}: {error}") from None


def _write_records(folder: Path, stem: str, records: Iterable[Record], level: int) -> str:
    draft, encoder = folder / f"{stem}-draft{_SUFFIX}", msgspec.json.Encoder()
    with (
        replacing(draft) as file,
        zstandard.ZstdCompressor(level=level).stream_writer(file, closefd=False) as out,
    ):
        for record in records:
            out.write(encoder.encode(record) + b"\n")
    return draft.rename(folder / _data_file_name(stem, draft)).name

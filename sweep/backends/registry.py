"""The backends that this process knows: the shipped ones, and those of the user's probe folder."""

import hashlib
import re
from functools import cache, lru_cache
from pathlib import Path

from sweep.backends.schema import FORMAT_VERSION, KINDS_OF_FACT, Backend, Fact, RequestFact
from sweep.backends.sources import Sourced
from sweep.datafiles import read_toml, suggestion, validate
from sweep.dialects import ALIASES, DIALECTS, WIRE_DIALECTS
from sweep.errors import InputError
from sweep.resources import probes_folder

FOLDER = "backends"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_users: dict[str, Backend] = {}


def use_probe_folder(folder: Path | None) -> None:
    """From now on, its backends add to the shipped ones and replace those of the same name."""
    found = _read_folder(folder / FOLDER, _shipped()) if folder and (folder / FOLDER).exists() else {}
    for name, backend in found.items():
        shipped = _shipped().get(name)
        is_default = bool(shipped and shipped.default)
        if backend.default != is_default or (shipped and is_default and shipped.dialect != backend.dialect):
            raise InputError(
                f"{folder}/{FOLDER}/{name}.toml: default: a dialect's default backend is replaced by a file "
                "of the same name and dialect with `default = true`; rename the file, or correct that key"
            )
    _users.clear()
    _users.update(found)
    backend_at.cache_clear()


def load_backend(path: Path) -> Backend:
    """A file on its own, which may be `like` any known backend."""
    return _with_inherited(_read_file(path), path, backend_files())


def _with_inherited(backend: Backend, path: Path, known: dict[str, Backend]) -> Backend:
    if not backend.like:
        return backend
    kin = [name for name, each in known.items() if each.dialect == backend.dialect]
    if backend.like not in kin:
        cure = suggestion(backend.like, kin) if kin else "remove the key"
        raise InputError(f"{path}: like: no {backend.dialect} backend is named {backend.like!r}; {cure}")
    other = known[backend.like]
    named = [name for kind in KINDS_OF_FACT for fact in getattr(other, kind) for name in _subjects(fact)]
    for name in (name for name in backend.unlike if name not in named):
        cure = suggestion(name, named) if named else "remove the key"
        raise InputError(f"{path}: unlike: no fact of {backend.like} names {name!r}; {cure}")
    inherited: dict[str, object] = {"host": backend.host or other.host}
    inherited["auth"] = None if inherited["host"] else backend.auth or other.auth
    for kind in KINDS_OF_FACT:
        kept = (fact for fact in getattr(other, kind) if set(backend.unlike).isdisjoint(_subjects(fact)))
        inherited[kind] = (*kept, *getattr(backend, kind))
    if backend.reasons_unasked is None:
        inherited["reasons_unasked"] = other.reasons_unasked
    return backend.model_copy(update=inherited)


def _subjects(fact: Fact) -> tuple[str, ...]:
    return (*fact.fields, *fact.keys, *fact.keywords) if isinstance(fact, RequestFact) else ()


def _read_file(path: Path) -> Backend:
    document = read_toml(path)
    stated = document.get("format")
    if isinstance(stated, int) and stated > FORMAT_VERSION:
        raise InputError(f"{path}: format {stated} is newer than this gateway-sweep reads; upgrade it")
    return validate(Backend, document, path)


def backend_files() -> dict[str, Backend]:
    """By the files' names."""
    return _shipped() | _users


def backend_names() -> list[str]:
    """All that may stand in a route."""
    return list(dict.fromkeys([*WIRE_DIALECTS, *backend_files()]))


def is_backend(name: str) -> bool:
    return ALIASES.get(name, name) in backend_names()


def backend_named(name: str) -> Backend:
    """A dialect's name means its default backend. Raises `ValueError`, with the cure."""
    if found := _users.get(name) or _shipped().get(name):
        return found
    dialect = ALIASES.get(name, name)
    if dialect not in WIRE_DIALECTS:
        raise ValueError(f"unknown dialect or backend {name!r}; {suggestion(name, backend_names())}")
    defaults = (each for each in backend_files().values() if each.default and each.dialect == dialect)
    return next(defaults, None) or _without_facts(dialect)


@lru_cache(256)
def backend_at(path: str) -> Backend | None:
    """The one whose host serves this path. The user's come first."""
    backends = (*_users.values(), *backend_files().values())
    return next((each for each in backends if each.host and each.host.serves(path)), None)


def backend_or_file(text: str) -> Backend:
    return load_backend(Path(text)) if text.lower().endswith(".toml") else backend_named(text)


def route_name(name: str) -> str:
    """What routes and output call it: a dialect's default backend has the dialect's name."""
    backend = backend_named(name)
    return backend.dialect if backend.default else name


def backends_digest() -> str:
    """Changes with the facts, and not with their wording or sources."""
    words = dict.fromkeys(Sourced.model_fields, True)
    of_host = words | {"flags": words, "errors": {"__all__": words}}
    of_facts = {kind: {"__all__": words} for kind in KINDS_OF_FACT}
    left_out = {"about": True, "host": of_host, "auth": words, **of_facts}
    facts = [
        name + backend.model_dump_json(exclude=left_out, exclude_defaults=True)  # type: ignore[arg-type]
        for name, backend in sorted(backend_files().items())
    ]
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()[:16]


@cache
def _shipped() -> dict[str, Backend]:
    return _read_folder(probes_folder() / FOLDER, {})


@cache
def _without_facts(dialect: str) -> Backend:
    return Backend(format=1, dialect=dialect, default=True)


def _read_folder(folder: Path, earlier: dict[str, Backend]) -> dict[str, Backend]:
    try:
        paths = sorted(p for p in folder.iterdir() if p.suffix.lower() == ".toml" and p.name[0] != ".")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; make it a folder of backend files") from None
    for path in paths:
        if not _NAME.fullmatch(path.stem):
            raise InputError(f"{path}: the file's name is the backend's; use only letters, digits and . _ -")
    read = {path: _read_file(path) for path in paths}
    for path, backend in read.items():
        is_its_default = backend.default and backend.dialect == path.stem
        if ALIASES.get(path.stem, path.stem) in DIALECTS and not is_its_default:
            raise InputError(f"{path}: {path.stem!r} is the name of a dialect; rename the file")
    names = [*earlier, *(path.stem for path in read)]
    for path, backend in read.items():
        for name in (name for name in backend.also if name not in names):
            raise InputError(f"{path}: also: no backend is named {name!r}; {suggestion(name, names)}")
    known = earlier | {path.stem: backend for path, backend in read.items() if not backend.like}
    return {path.stem: _with_inherited(backend, path, known) for path, backend in read.items()}

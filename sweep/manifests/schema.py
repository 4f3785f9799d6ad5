"""The keys of gateway.toml. docs/reference/manifests.md is their manual."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from sweep.backends.registry import backend_names, is_backend, route_name
from sweep.datafiles import Table, suggestion
from sweep.dialects import CLIENT_DIALECTS
from sweep.manifests.capture import Capture
from sweep.manifests.conda import Conda
from sweep.manifests.config_rules import ConfigRules
from sweep.manifests.fallback import Fallback

FORMAT_VERSION = 1
DEFAULT_VARIANT = "default"
BACKEND, REDIRECT = "backend", "redirect"
"""The upstreams of every sweep: the one that a gateway is set to call, and one that the mock redirects to."""
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"
VERSION_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._+!-]*$"


def _one_of(known: tuple[str, ...], kind: str) -> AfterValidator:
    def check(word: str) -> str:
        if word not in known:
            raise ValueError(f"unknown {kind} {word!r}; {suggestion(word, list(known))}")
        return word

    return AfterValidator(check)


def _inside_folder(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or ".." in parts:
        raise ValueError(f"{path!r} is not inside the gateway's folder; use a relative path without '..'")
    return path


def _free_upstream_name(name: str) -> str:
    if name in (BACKEND, REDIRECT):
        raise ValueError(f"every sweep has the upstream {name!r} already; choose another name")
    return name


UpstreamName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$"), AfterValidator(_free_upstream_name)]


def _requirement(text: str) -> str:
    if Requirement(text).url:
        raise ValueError("a requirement with a URL cannot be locked; name a published version")
    return text


def _specifier(text: str) -> str:
    SpecifierSet(text)
    return text


def _version_range(text: str) -> str:
    return text if re.match(VERSION_PATTERN, text) else _specifier(text)


def _route(text: str) -> str:
    client, _, backend = text.partition(":")
    if client not in CLIENT_DIALECTS or not is_backend(backend):
        known = [f"{client}:{backend}" for client in CLIENT_DIALECTS for backend in backend_names()]
        raise ValueError(f"unknown route {text!r}; {suggestion(text, known)}")
    return f"{client}:{route_name(backend)}"


ClientName = Annotated[
    str, _one_of(CLIENT_DIALECTS, "dialect"), Field(json_schema_extra={"enum": [*CLIENT_DIALECTS]})
]
BackendName = Annotated[str, AfterValidator(route_name)]
RouteName = Annotated[str, AfterValidator(_route)]
Port = Annotated[int, Field(ge=1, le=65535)]
UrlPath = Annotated[str, Field(pattern=r"^(/|\{\{)")]
RequirementText = Annotated[str, AfterValidator(_requirement)]
Variables = dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], str]


class PyPI(Table):
    """A package from PyPI, with its tree locked in requirements.txt."""

    package: str = Field(pattern=NAME_PATTERN)
    extras: list[Annotated[str, Field(pattern=NAME_PATTERN)]] = []
    also: list[RequirementText] = Field(default=[], description="Further packages to install.")
    constraints: list[RequirementText] = Field(default=[], description="Limits on packages in the tree.")
    without: list[Annotated[str, Field(pattern=NAME_PATTERN)]] = Field(
        default=[], repr=False, description="Dependencies that a shim never imports, left out of the lock."
    )
    python: Annotated[str, AfterValidator(_specifier)] = ">=3.11"


class Npm(Table):
    """A package from npm, with its tree locked in package-lock.json. Install scripts never run."""

    package: str = Field(pattern=r"^(@[\w.-]+/)?\w[\w.-]*$")
    also: dict[str, str] = Field(default={}, description="Further packages to install, with their versions.")
    constraints: dict[str, str] = Field(
        default={}, description="Versions forced on the tree: npm's overrides."
    )
    node: int = Field(default=18, description="The oldest major version of Node that runs it.")


class Image(Table):
    """The makers' image."""

    name: str = Field(pattern=r"^\w[\w./:-]*$")
    tag: str = "{{ version }}"
    digest: str = Field(default="", pattern=r"^(sha256:[0-9a-f]{64})?$", description="Of the pinned version.")
    entrypoint: list[str] | None = None
    args: list[str] | None = None
    env: Variables = {}
    dir: str = Field(default="/gateway", pattern=r"^/.", description="Where `files` go in the container.")


class Program(Table):
    """How to start an executable that is given with --program."""

    command: list[str] = Field(default=["{{ program }}"], min_length=1)
    env: Variables = {}


class Health(Table):
    """Ready means that a GET answers 2xx; with no path, that the port is open."""

    path: UrlPath | None = None
    port: str | None = Field(default=None, description="A name from `ports`; by default the main port.")
    seconds: float = Field(default=60, gt=0, le=3600)


class Calling(Table):
    """How a client calls. A route's value wins over its backend's, and that over its client's."""

    path: UrlPath | None = None
    stream_path: UrlPath | None = None
    ask: str | None = Field(default=None, description="The model name that the client asks for.")
    key: str | None = None
    auth: Literal["vendor", "bearer", "none"] | None = None
    headers: dict[str, str] = {}
    passes_key: bool | None = Field(
        default=None, description="The client's key goes to the backend by design."
    )
    unsupported: list[Annotated[str, Field(pattern=r"^[^:]+:.+$")]] = Field(
        default=[], description="`family:feature` glob patterns that cannot be measured here."
    )


class Backend(Calling):
    """A backend that the gateway is set up to call. The mock stands in for it."""

    clients: list[ClientName] = Field(min_length=1)
    model: str | None = Field(default=None, description="The model name that the backend should see.")
    upstream: str = Field(default=BACKEND, description="Where the gateway calls it, if one of `upstreams`.")
    fallback: Fallback | None = None
    agent_models: list[str] = Field(
        default=[], description="Coding agents' own model names that lead to it too."
    )
    vars: dict[str, Any] = {}
    env: Variables = {}


class SeedStep(Table):
    """An HTTP call that configures a gateway once it is healthy."""

    name: str
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    path: UrlPath
    port: str | None = None
    headers: dict[str, str] = {}
    json_body: dict[str, Any] | list[Any] | None = Field(default=None, alias="json")
    each_backend: bool = False
    ends_cooldown: bool = Field(default=False, description="Run it again after each probe that met an error.")
    status: list[int] = Field(
        default=[], description="The statuses that count as success; by default any 2xx."
    )
    expect: dict[str, Any] = Field(default={}, description="Dotted paths in the answer, and their values.")
    absent: list[str] = Field(default=[], description="Dotted paths that must be missing, null or empty.")
    capture: dict[str, str] = Field(
        default={}, description="Names for values at dotted paths, or at `header:NAME`."
    )
    repeat_seconds: float = Field(
        default=0, ge=0, le=3600, description="Repeat until it passes, for this long."
    )


class Patch(BaseModel):
    """Any keys of the manifest. Tables are merged into it; lists and values take the old ones' place."""

    model_config = ConfigDict(extra="allow", frozen=True)

    replace: list[str] = Field(
        default=[], description="Top-level keys to take whole from here, or to leave out."
    )


class Override(Patch):
    """Changes for some versions."""

    versions: Annotated[str, AfterValidator(_version_range)]


class Variant(Patch):
    """Another config of the same gateway: reported as a gateway of its own."""

    only: list[RouteName] = Field(default=[], description="The routes to sweep; by default all.")
    by_default: bool = Field(default=True, description="Whether it is swept where it is not named.")

    @model_validator(mode="after")
    def _share_the_lock(self) -> Self:
        for key in {"version", "pypi", "npm", "conda"} & {*(self.model_extra or {}), *self.replace}:
            raise ValueError(f"a variant shares the gateway's package and lock; remove {key!r}")
        return self


class Manifest(Table):
    """How gateway-sweep installs, starts and calls one gateway."""

    format: Literal[1]
    version: str = Field(pattern=VERSION_PATTERN)
    releases: Annotated[str, AfterValidator(_specifier)] = Field(
        default="", description="The range of releases that it fits, such as `>=5,<6`; by default all."
    )
    homepage: str = ""
    last_run: str = Field(default="", description="The version at which this manifest has been run, if ever.")
    notes: list[str] = []
    shimmed: bool = False
    engine: str = Field(default="", description="The translation engine that it shares with other gateways.")
    passes_on: list[str] = Field(
        default=[], description="`credential` features whose key goes to the backend by design."
    )
    warning_header: str = ""
    concurrency: int = Field(default=8, ge=1, le=256)
    waits: bool = Field(default=False, description="It spends most of a sweep asleep, as between retries.")

    pypi: PyPI | None = None
    npm: Npm | None = None
    conda: Conda | None = None
    image: Image | None = None
    program: Program | None = None
    unavailable: str = Field(default="", description="Why it cannot be installed, where it cannot.")
    opt_in: str = Field(default="", description="Why it is swept only when --gateway names it.")
    capture: Capture = Capture()

    command: list[str] = []
    env: Variables = {}
    vars: dict[str, Any] = {}
    files: dict[Annotated[str, AfterValidator(_inside_folder)], str] = {}
    port: Port = 8080
    ports: dict[str, Port] = {}
    fixed_ports: list[Port] = []
    upstreams: list[UpstreamName] = Field(
        default=[], max_length=64, description="Names of the upstreams that it calls beside `backend`."
    )
    memory_mb: int = Field(default=2048, ge=16)
    health: Health = Health()
    seed: list[SeedStep] = []

    key: str = "{{ client_key }}"
    clients: dict[ClientName, Calling] = {}
    backends: dict[BackendName, Backend] = Field(min_length=1)
    routes: dict[RouteName, Calling] = {}
    rare: list[str] = Field(
        default=[],
        description="`client:backend` glob patterns of the routes that a default run leaves out. "
        "`!` in front makes an exception.",
    )

    config: ConfigRules | None = None
    overrides: list[Override] = []
    variants: dict[Annotated[str, Field(pattern=NAME_PATTERN)], Variant] = {}

    @property
    def package(self) -> PyPI | Npm | Conda | None:
        return self.pypi or self.npm or self.conda

    @property
    def offered(self) -> list[str]:
        """Its routes, as `client:backend`."""
        pairs = (f"{client}:{name}" for name, backend in self.backends.items() for client in backend.clients)
        return list(dict.fromkeys(pairs))

    def is_rare(self, route: str) -> bool:
        matching = [pattern for pattern in self.rare if fnmatchcase(route, pattern.removeprefix("!"))]
        return bool(matching) and not matching[-1].startswith("!")

    @model_validator(mode="before")
    @classmethod
    def _name_each_backend_once(cls, data: Any) -> Any:
        tables = data.get("backends") if isinstance(data, dict) else None
        for name in tables if isinstance(tables, dict) else ():
            if is_backend(name) and (other := route_name(name)) != name and other in data["backends"]:
                raise ValueError(f"backends.{name}: is the same backend as {other}; keep one")
        return data

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if len(given := [name for name in ("pypi", "npm", "conda") if getattr(self, name)]) > 1:
            raise ValueError(f"both [{given[0]}] and [{given[1]}] are given; keep one")
        if self.package and not self.command:
            raise ValueError("command: a package needs a command that starts it; add it")
        return self

    @model_validator(mode="after")
    def _check_upstreams(self) -> Self:
        for name, table in self.backends.items():
            if table.upstream not in (known := (BACKEND, *self.upstreams)):
                raise ValueError(f"backends.{name}.upstream: add {table.upstream!r} to `upstreams`")
            if table.fallback:
                table.fallback.check(f"backends.{name}.fallback", table.upstream, table.clients, known)
        return self

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        named = {"health": self.health.port} | {f"seed[{i}]": step.port for i, step in enumerate(self.seed)}
        for place, port in named.items():
            if port is not None and port not in self.ports:
                raise ValueError(f"{place}.port: no port is named {port!r}; add it to [ports]")
        if DEFAULT_VARIANT in self.variants:
            raise ValueError(f"variants.{DEFAULT_VARIANT}: that name means the plain config; choose another")
        for route in self.routes:
            if route not in self.offered:
                raise ValueError(f"routes.{route}: not offered; add the client to its backend's `clients`")
        for pattern in (each.removeprefix("!") for each in self.rare):
            if not any(fnmatchcase(route, pattern) for route in self.offered):
                raise ValueError(f"rare: {pattern!r} matches no route; {suggestion(pattern, self.offered)}")
        return self


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Manifest.model_json_schema()}

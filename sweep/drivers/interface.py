"""The one way in which the scheduler reaches a gateway, whatever runs it. All calls may block."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol, TypeAlias

from sweep.backends.registry import backend_named
from sweep.drivers.log_tap import LogTap
from sweep.manifests.fallback import Way as Way
from sweep.manifests.schema import BACKEND
from sweep.manifests.templates import Ingress as Ingress
from sweep.store.records import Hops

UPSTREAM_KEY = "sk-canary-upstream-4f9c1e7b2a6d8035e1b7c94d"
"""The made-up key that a gateway is given for the mock."""
CLIENT_KEY = "sk-canary-client-93d0a6c1f57e4b28c0d9e3a1"
"""The made-up key that the client presents, unless the gateway mints its own."""
MIDDLE = "between the hops"
"""The upstream of a chain's first hop. No manifest can have this name."""


class Upstream(NamedTuple):
    """Where something that a gateway calls listens, as seen from this machine."""

    host: str
    port: int


Upstreams: TypeAlias = Mapping[str, Upstream]
"""By name. `BACKEND` is always among them."""


class StartFailure(Exception):
    """`stage` is `install`, `pull`, `build`, `start`, `seed` or `smoke`."""

    def __init__(self, stage: str, reason: str, log: str = "") -> None:
        super().__init__(f"{stage}: {reason}")
        self.stage, self.reason, self.log = stage, reason, log


class DriverLost(Exception):
    """The driver itself failed, as when the engine goes away. Never the gateway's fault."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SecondBackend:
    """What a route falls back to. It `has_direct` where the gateway can also be sent straight to it."""

    backend: str
    model: str
    upstream: str
    has_direct: bool = False
    shares_key: bool = False


@dataclass(frozen=True, slots=True)
class Route:
    """`backend` is a backend's name, or a dialect's for its default one. `model` is what it is meant to see.

    `unsupported` names features, as `family:feature` glob patterns, that cannot be measured
    here. `passes_key` declares that the client's key is sent on by design, and `passes_on` the
    same of the keys that these `credential` features send.
    """

    client: str
    backend: str
    model: str
    unsupported: tuple[str, ...] = ()
    passes_key: bool = False
    passes_on: tuple[str, ...] = ()
    # Outside the repr, which is a part of the identity that stored runs hold.
    upstream: str = field(default=BACKEND, repr=False)
    fallback: SecondBackend | None = field(default=None, repr=False)
    way: Way = field(default="", repr=False)
    agent_models: tuple[str, ...] = field(default=(), repr=False)
    any_model: bool = field(default=False, repr=False)
    """Whether the client may ask for any model of the backend's vendor."""
    hops: Hops | None = field(default=None, repr=False)
    alias: str = field(default="", repr=False)
    """In a user's own config, the name that leads to the backend."""

    @property
    def target(self) -> str:
        """What follows the colon in its name."""
        return self.alias or self.backend

    def backend_at(self, upstream: str) -> tuple[str, str]:
        """The backend that a call to that upstream meets, and its model."""
        if self.fallback and (self.way == "direct" or upstream == self.fallback.upstream):
            return self.fallback.backend, self.fallback.model
        return self.backend, self.model

    @property
    def dialect(self) -> str:
        """The backend's."""
        return backend_named(self.backend).dialect


@dataclass(frozen=True, slots=True, kw_only=True)
class Gateway:
    """One config of a gateway at one version.

    `name` is `project`, or `project+variant`. `settings` are all that the manifest sets, as lines for
    the report. A response with `warning_header` has disclosed a loss to the caller. `last_run` is the
    version at which the manifest has been run, if ever.
    """

    name: str
    project: str
    version: str
    routes: tuple[Route, ...]
    homepage: str = ""
    settings: tuple[str, ...] = ()
    files: tuple[tuple[str, str], ...] = ()
    """The name and text of each config file."""
    install: str = ""
    shimmed: bool = False
    engine: str = ""
    last_run: str = ""
    warning_header: str = ""
    concurrency: int = 8
    upstreams: tuple[str, ...] = ()
    """The names that its config calls beside `BACKEND`. A start needs them all."""
    rare: frozenset[Route] = frozenset()
    waits: bool = False
    """Those of `routes` that are swept only when asked for."""
    selector: tuple[str, ...] = ()
    """The flags of `sweep run` that choose it again."""
    hops: tuple[str, ...] = ()
    """Of a chain, the labels of its two gateways."""
    families: tuple[str, ...] = ()
    """Where its capture allows only some, those that can be measured."""

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"


class Replication(Enum):
    """Whether several instances may run at once. A user's own program may keep state outside its folder."""

    NEVER = auto()
    IF_ASKED = auto()
    FREELY = auto()


@dataclass(frozen=True, slots=True)
class Installed:
    """What was really installed. `pin` is the digest of a lock, an image or a program.

    `news` are those of the `notes` that the user should hear at once, and not only in the report.
    """

    driver: str
    pin: str = ""
    notes: tuple[str, ...] = field(default=())
    news: tuple[str, ...] = ()
    replication: Replication = Replication.NEVER


class Instance(Protocol):
    """A started gateway, ready and seeded, in a fresh state."""

    @property
    def origin(self) -> str: ...

    @property
    def upstream_origins(self) -> Mapping[str, str]:
        """Each upstream as the gateway reaches it.

        `REDIRECT` has another host name: some HTTP clients trust any port of the host that they called.
        """

    @property
    def health_url(self) -> str | None: ...

    @property
    def tap(self) -> LogTap | None:
        """Where it calls no backend, the requests in its log."""

    def ingress(self, route: Route) -> Ingress: ...

    def alive(self) -> bool:
        """Whether it runs and its port is still its own. May raise `DriverLost`."""

    def end_cooldown(self) -> None:
        """Run the manifest's steps for that, if it has any."""

    def log(self) -> str:
        """The end of its output."""

    def stop(self) -> None: ...


class Deployment(Protocol):
    """A gateway on a driver. Making one has no effect; `install` comes first and `close` last."""

    @property
    def gateway(self) -> Gateway: ...

    @property
    def identity(self) -> str:
        """A digest of manifest, lock, command or program, known before `install`. Equal on any machine."""

    @property
    def fingerprint(self) -> str:
        """`identity`, with the state of the files that the user's own program loads. It guards `--resume`."""

    def install(self) -> Installed:
        """Install, pull or build. Raises `StartFailure`."""

    def mock_address(self, name: str = BACKEND) -> Upstream:
        """The only address at which the mock need listen as that upstream; port 0 means any."""

    def start(self, upstreams: Upstreams) -> Instance:
        """May be called again after a stop or a death. Raises `StartFailure` or `DriverLost`."""

    def close(self) -> None:
        """Stop and remove everything. From another thread, it cuts short an `install` or a `start`."""

"""The records of a run folder. docs/reference/runs.md describes the files."""

import re
from enum import StrEnum

import msgspec

FORMAT_VERSION = 2

RATED_FAMILIES = ("request", "reply", "stream", "round-trip")
"""The preservation rate is over these. A report shows any other family of features beside it."""
TRAFFIC_FAMILIES = ("profile", "recorded", "live", "agent")
"""Whole requests of agents, and answers of a real backend. They stand apart from every rate."""
REQUEST_FAMILIES = ("request", "profile", "recorded")
"""These judge what was forwarded to the backend, and the next what came back to the client."""
ANSWER_FAMILIES = ("reply", "stream", "live")
NOTHING_INVENTED = "nothing-invented"
LOG = "its own log"
"""The upstream of a request that a server printed and did not send. No manifest can have this name."""


class Outcome(StrEnum):
    """Worst first: the order in which causes decide a cell."""

    LEAKED = "leaked"
    INVALID = "invalid"
    ALTERED = "altered"
    DROPPED = "dropped"
    INVENTED = "invented"
    CRASHED = "crashed"
    REJECTED = "rejected"
    FLAKY = "flaky"
    NO_EQUIVALENT = "no-equivalent"
    PRESERVED = "preserved"
    UNSUPPORTED = "unsupported"
    COULD_NOT_START = "could-not-start"
    NOT_RUN = "not-run"
    ERROR = "error"


OUTCOMES = tuple(Outcome)
LOSSES = OUTCOMES[: OUTCOMES.index(Outcome.CRASHED)]
FAILURES = OUTCOMES[: OUTCOMES.index(Outcome.NO_EQUIVALENT)]
MEASURED = OUTCOMES[: OUTCOMES.index(Outcome.UNSUPPORTED)]
UNMEASURED = OUTCOMES[len(MEASURED) :]


class Impact(StrEnum):
    """What a failure does to the user, worst first."""

    BREAKS = "breaks"
    CHANGES = "changes"
    COSTS = "costs"
    COSMETIC = "cosmetic"


IMPACTS = tuple(Impact)


class Breakdown(StrEnum):
    """Why a call has no whole answer. The first three are the gateway's doing, and the rest ours."""

    DIED = "died"
    HANG = "hang"
    NO_ANSWER = "no-answer"
    UNPLAYABLE = "unplayable"
    LIMIT = "limit"
    RIG = "rig"


class Observed(StrEnum):
    REFUSED = "the backend refused connections"
    PASSED_ON = "the client got text while the backend held back the rest"
    HELD_BACK = "the client got no text while the backend held back the rest"
    CALL_ENDED = "the client left, and the backend's call was closed"
    CALL_WENT_ON = "the client left, and the backend's call stayed open"


class Hop(StrEnum):
    """Where in a chain a finding arose. `both` is what neither hop does by itself."""

    FIRST = "first"
    SECOND = "second"
    BOTH = "both"
    MIDDLE = "middle"


class Hops(msgspec.Struct, frozen=True, kw_only=True):
    """A chain's gateways by name, the dialect between them, and the model that the first is set up for."""

    first: str
    middle: str
    second: str
    alias: str


class Record(msgspec.Struct, omit_defaults=True, kw_only=True):
    pass


class Message(Record):
    """`body` is the text on the wire, or base64 where `binary` says that it was not UTF-8.

    With `frames`, it is binary frames decoded, which pack to the same bytes as `events` or as `chunks`.
    """

    headers: dict[str, str] = {}
    body: str = ""
    binary: bool = False
    frames: str = ""


class Call(Record):
    """One HTTP request and its answer. `status` is 0 where none came.

    Where none came or it broke off, `breakdown` says why, and `failure` says it in words.
    `upstream` names the one that a gateway called, and `redirected` says that a redirect led there.
    A request from the `LOG` has no answer. Its `failure` names an error that only our set-up gave the client.
    """

    path: str
    dialect: str
    request: Message
    response: Message
    method: str = "POST"
    status: int = 0
    stream: bool = False
    failure: str = ""
    breakdown: Breakdown | None = None
    upstream: str = ""
    redirected: bool = False
    withheld: dict[str, str] = {}
    """By path in the scripted reply, the part that the backend would not have sent for this request."""
    cached: str = ""
    """The body with which the gateway had stored the content that this call refers to."""

    def break_down(self, breakdown: Breakdown, words: str) -> None:
        self.breakdown, self.failure = breakdown, words


class Exchange(Record):
    """The client's call to the gateway, and the gateway's calls to the backend on its behalf.

    `missing_route` is one that the gateway called for it, and that the mock lacks. `observed` is what the rig
    saw or did that no byte shows. In a chain, `middle` has the first hop's calls to the second, and
    `observed_between` what the rig saw there, with the first hop as the client.
    """

    client: Call
    backend: list[Call] = []
    missing_route: str = ""
    observed: Observed | None = None
    middle: list[Call] = []
    observed_between: Observed | None = None


class FindingRecord(Record):
    """One thing wrong in an attempt, as stored. Values are JSON text, cut short where they are long.

    `owner` is the feature that owns its path, if any does. The attempt is no evidence about the features
    that it `hides`, which lie inside what was lost, nor, if it is `blocking`, about any feature.
    It is `disclosed` where the gateway warned the caller of it, and `loud` where the real backend would have
    refused the request for it. In a whole request, `detail` tells apart findings of one rule and field: two
    schema keywords, or two refusals. A rejection's `own_turns` are the features that the assistant itself
    said earlier, and that no lack of a place excuses.
    """

    outcome: Outcome
    rule: str
    field: str = ""
    message: str = ""
    owner: str = ""
    source_path: str = ""
    target_path: str = ""
    source_value: str = ""
    target_value: str = ""
    native: str = ""
    hides: list[str] = []
    blocking: bool = False
    disclosed: bool = False
    loud: bool = False
    own_turns: list[str] = []
    detail: str = ""
    hop: Hop | None = None


class FallbackTerms(Record):
    """A route's second backend. A call to any upstream but `first_upstream` went to it."""

    backend: str
    model: str
    first_upstream: str
    has_direct: bool = False
    shares_key: bool = False


class Terms(Record):
    """What a judge needs to know of the probe and the route, so that stored bytes can be judged again.

    `backend` is the route's. Format 1 lacks it.
    """

    backend: str = ""
    model: str = ""
    model_refuses: list[str] = []
    owners: dict[str, str] = {}
    fault: str = ""
    canaries: list[str] = []
    then: str = ""
    check: str = ""
    passes_key: bool = False
    warning_header: str = ""
    fallback: FallbackTerms | None = None
    hops: Hops | None = None


class Evidence(Record):
    """The bytes of one attempt at one probe. A round trip has two exchanges.

    `route` is a `RouteRecord.key`. `id` is the route's key, a space, the probe's id and, after the
    first attempt, ` #` and the attempt's number. `log` is the end of the gateway's output after a crash.
    """

    id: str
    route: str
    family: str
    features: list[str]
    exchanges: list[Exchange]
    terms: Terms = msgspec.field(default_factory=Terms)
    findings: list[FindingRecord] = msgspec.field(default_factory=list, name="symptoms")
    unread: list[str] = []
    log: str = ""
    undone: list[FindingRecord] = []
    """What one hop of a chain lost, and the other put right."""

    @property
    def probe(self) -> str:
        return re.sub(r" #\d+$", "", self.id.removeprefix(f"{self.route} "))


class Cause(Record):
    """One finding behind a cell. `outcome` is `flaky` where it showed in some runs only.

    `trigger` is a minimal set of features that shows it; `combination` says that no one feature does.
    `evidence` is the id of the witness, and `log` is that of its evidence.
    A failing cause has an `impact`, and a `defect` that it shares with all of the same root on its route.
    It is an `echo` where it is only the trace of a loss that another cell is charged with.
    It is `plain` where the family's plain probe shows it. `forwarded` is the dialect that its witness used.
    It is `inherited` where what the cell's feature needs or varies fails in the same way without it.
    """

    outcome: Outcome
    finding: FindingRecord = msgspec.field(name="symptom")
    trigger: list[str]
    reproduced: int
    runs: int
    evidence: str
    combination: bool = False
    disclosed: bool = False
    log: str = ""
    defect: str = ""
    impact: Impact | None = None
    echo: bool = False
    plain: bool = False
    forwarded: str = ""
    inherited: bool = False


class SdkNote(Record):
    """An official SDK failed on the client's stream, though it passes a faithful one."""

    sdk: str
    version: str
    message: str


class Cell(Record):
    """A feature on a route. `causes` are worst first, and the first decides the cell.

    `backend` is the route's, and `forwarded` the dialect that the gateway really spoke.
    `evidence` is the id of the witness, or for a preserved cell of the smallest probe that carried it.
    `reason` explains an outcome that is not a measurement. `defect` and `impact` are those of the cause
    that does most harm. The cell is an `echo`, and outside the rate, if all its failing causes are.
    A quirk is outside the rate too: `sent_by` says who answers so, since the route's backend does not.
    """

    gateway: str
    version: str
    client: str
    backend: str
    forwarded: str
    family: str
    feature: str
    outcome: Outcome
    reproduced: int = 0
    runs: int = 0
    trigger: list[str] = []
    disclosed: bool = False
    evidence: str = ""
    causes: list[Cause] = []
    sdk_notes: list[SdkNote] = []
    reason: str = ""
    defect: str = ""
    impact: Impact | None = None
    echo: bool = False
    sent_by: str = ""

    @property
    def route(self) -> str:
        return route_key(self.gateway, self.version, self.client, self.backend)


class Trouble(Record):
    """Why a gateway or a route was not measured."""

    stage: str
    reason: str
    log: str = ""


class Tally(Record):
    """One family on one route. Each distinct probe that the plan named counts once.

    `translations` are those that came through; `lossy` of them had a silent loss, and `lossy_core` one in
    prompt, role or tool information. `covered` of the `feasible` tuples were in probes that came through.
    `noise` counts, by kind, the `attempts` that failed for no reason of their probe's.
    """

    translations: int = 0
    lossy: int = 0
    lossy_core: int = 0
    covered: int = 0
    feasible: int = 0
    attempts: int = 0
    noise: dict[str, int] = {}


LEFT_OUT = "a rare route, which --all-routes or --route sweeps"


class RouteRecord(Record):
    """`tallies` has an entry for each family that was swept on it.

    `dialect` is the backend's, where the backend does not go by its dialect's name. A route that is
    `left_out` is a rare one that nobody asked for. In a user's own config, `backend` is an alias, and
    `judged_as` the backend that it leads to.
    """

    gateway: str
    version: str
    client: str
    backend: str
    forwarded: str
    dialect: str = ""
    model: str = ""
    judged_as: str = ""
    left_out: bool = False
    trouble: Trouble | None = None
    tallies: dict[str, Tally] = {}
    hops: Hops | None = None

    @property
    def middle(self) -> str:
        return self.hops.middle if self.hops else ""

    @property
    def name(self) -> str:
        """As --route takes it."""
        return ":".join(filter(None, (self.client, self.middle, self.backend)))

    @property
    def key(self) -> str:
        return route_key(self.gateway, self.version, self.client, self.backend)


class GatewayRecord(Record):
    """A column. `offers` lists every route of its manifest as `client:backend`, swept or not.

    `selector` holds the arguments of `sweep run` that choose this gateway again. `restarts` are counted
    by their reason.
    """

    name: str
    project: str
    version: str
    identity: str = ""
    driver: str = ""
    pin: str = ""
    homepage: str = ""
    settings: list[str] = []
    files: dict[str, str] = {}
    """Its config files, whole, with placeholders for what differs between runs."""
    install: str = ""
    offers: list[str] = []
    shimmed: bool = False
    engine: str = ""
    last_run: str = ""
    selector: list[str] = []
    notes: list[str] = []
    restarts: dict[str, int] = {}
    hops: list[str] = []
    """Of a chain, its two gateways as `name@version`."""
    families: list[str] = []
    """Where its capture allows only some, those that can be measured."""
    trouble: Trouble | None = None


class Provenance(Record):
    """`probes` is a digest of the probe set, and `rules` the rules version. `shards` are `I/N` texts."""

    tool_version: str
    started: str
    probes: str
    rules: str
    strength: int
    runs: int
    families: list[str]
    seconds: float = 0.0
    platform: str = ""
    shards: list[str] = []
    sdks: dict[str, str] = {}
    stopped: str = ""
    """Why the run ended early, if it did."""


class Run(Record):
    """`descriptions` has the one line of each feature, by `family:feature`. Format 1 lacks them."""

    provenance: Provenance
    gateways: list[GatewayRecord]
    routes: list[RouteRecord]
    cells: list[Cell] = []
    descriptions: dict[str, str] = {}


def route_key(gateway: str, version: str, client: str, backend: str) -> str:
    return f"{gateway}@{version} {client}:{backend}"

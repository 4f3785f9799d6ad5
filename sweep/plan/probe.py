"""A probe: one request shape, and the backend's scripted answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from sweep.backends.rules import Rules
from sweep.conversation import Json, Reply
from sweep.dialects.writing import StreamStyle
from sweep.plan.loops import Imitation, Program

TOKEN = "ref0000000000"
"""Opens each text of a request. The rig puts in a number of its own for each attempt, to find its capture."""

MODEL = "sweep-route-model"
"""Stands in a probe for the name by which the client asks for the route, known only once it has started."""
KEY_QUOTE = "Incorrect API key provided"
"""Opens the error of the `quote-key` fault."""

UNSCRIPTED_TEXT = "No script is waiting for this call."
FAULT_MESSAGE = "The backend failed as scripted."
LAST_WORD = "Lisbon"
"""Stands in the last piece of an answer that is to be cut short or garbled."""
FREE_TEXT = "free_text"
"""The one argument of a scripted call of a custom tool. The mock gives it as the forwarded tool takes it."""

Fault: TypeAlias = Literal[
    "status",
    "overflow",
    "quota",
    "html",
    "text",
    "empty",
    "flat-error",
    "bare-error",
    "detail-error",
    "numbered-error",
    "listed-error",
    "unreachable",
    "reset",
    "hang-up",
    "abort",
    "error-event",
    "early-error",
    "first-error",
    "error-chunk",
    "bare-error-chunk",
    "error-then-done",
    "unframed-error",
    "nested-error",
    "framed-error",
    "no-finish",
    "no-choices",
    "overflow-event",
    "failed-response",
    "failed-finish",
    "coded",
    "cut",
    "cut-short",
    "no-events",
    "early-abort",
    "garbled-event",
    "broken-json",
    "other-framing",
    "refuse-invalid",
    "quote-key",
    "echo-key",
    "redirect",
    "own-id",
]
Then: TypeAlias = Literal["plain-call", "health", "models"]
Check: TypeAlias = Literal[
    "error-shape",
    "error-kind",
    "error-blame",
    "refused-or-whole",
    "answer-model",
    "answer-headers",
    "unasked-usage",
    "headers",
    "model",
    "newer-models",
    "refusing-models",
    "abler-models",
    "unknown-model",
    "not-empty",
    "error-raised",
    "text-before",
    "one-key",
    "framing",
    "taken",
    "beta-query",
    "json-array",
    "promptness",
    "no-restart",
    "no-key",
    "leaving",
    "leaving-early",
    "isolation",
    "third-turn",
    "token-count",
    "refused-count",
    "model-listing",
    "follow-up",
    "retrieval",
    "unknown-id",
    "must-fall-back",
    "may-fall-back",
    "both-fail",
    "disclosure",
    "first-key",
    "second-request",
    "second-turn",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Script:
    """What the mock answers, in whichever dialect it is called.

    With `calls_forwarded_tools`, the k-th call takes the name under which the k-th tool was forwarded,
    as a model's would. `fault` is played in place of a good answer:

    - `status`: the vendor's error body with `status`, which may be 200
    - `overflow`, `quota`: the same, in the vendor's words and code for a full context or spent credit
    - `html`, `text`, `empty`: `status` with such a body, as a proxy sends it
    - `flat-error`, `bare-error`, `detail-error`, `numbered-error`, `listed-error`: `status` with the JSON
      of a compatible server
    - `unreachable`, `reset`, `hang-up`: the connection is refused, reset or closed, with no answer
    - `error-event`, `cut`, `broken-json`, `abort`: the reply's content, ended that way; the last breaks
      the connection
    - `early-error`, `first-error`: an error event before any content, or as the only event
    - `error-chunk`: a Chat chunk with an error beside its choice, and then the usual end mark
    - `bare-error-chunk`: the same before any content, in a chunk with no choice
    - `overflow-event`: a full context, told before any content in an error event that blames the request
    - `error-then-done`: an error event, and then the usual end mark
    - `unframed-error`: after some content, the error as bare JSON on several lines, and not as an event
    - `nested-error`: an error event that has its words only in its `error` object, and nothing after it
    - `framed-error`: `status`, with the vendor's error as an event of a stream
    - `no-finish`: a whole Chat stream with its usage and its end mark, but no finish reason
    - `no-choices`: a plain Chat reply whose list of choices is empty
    - `failed-response`: a response with the status `failed`, and no error event before it
    - `failed-finish`: the reply as it is scripted, whose finish reason says that the model failed
    - `coded`: the vendor's error body with `status`, and a code and a parameter where it has those
    - `cut-short`: a stream that stops before its last piece of content
    - `no-events`, `early-abort`: a stream's headers, and then its end or a broken connection
    - `garbled-event`: a whole stream, in which the last piece of content is no JSON
    - `other-framing`: a stream for a plain request, and the reverse
    - `quote-key`: an error with the key that the gateway presented in its message
    - `echo-key`: a good answer with that key in a response header
    - `own-id`: a good answer whose id no other attempt has
    - `redirect`: a 307 to a second origin
    - `refuse-invalid`: a 400 if the forwarded request breaks the vendor's contract

    `headers` go with any answer. `content-encoding: gzip` is carried out if the gateway offers to take it.
    A `live` script is answered by the real backend, where there is one.
    """

    reply: Reply
    style: StreamStyle = field(default_factory=StreamStyle)
    calls_forwarded_tools: bool = False
    shows_reasoning: bool = False
    """The answer is another server's, so its reasoning is sent though the route's backend shows none."""
    fault: Fault | None = None
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    live: bool = False
    follow: "Callable[[Rules, Json], Script] | None" = None
    """Chooses the script to play from the backend and the body of the call, as a model would."""
    serial: int = 0
    """Goes into the ids of the answer and its items. An agent takes two answers with one id for one."""
    message: str = ""
    """Of a `status` fault, in place of the usual words."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Probe:
    """`id` is the family, a colon and the sorted features joined by `+`.

    `owners` maps neutral paths of the judged source (see `Finding.path`) to the features that own them;
    the longest prefix wins. `canaries` are made-up client secrets in `headers` or `body`. `then` is a
    second step: `plain-call` from another caller, or a visit to the `health` or `models` route.
    `refused_by_models` gives, by feature, glob patterns of the models that do not take it.
    `check` says what is done and judged, in a family that has several ways.
    `models` are the names under which its check sends it.
    With `twin`, a stream's request is sent unstreamed too.
    """

    id: str
    family: str
    features: tuple[str, ...]
    body: bytes
    script: Script
    stream: bool = False
    owners: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    canaries: tuple[str, ...] = ()
    refused_by_models: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    then: Then | None = None
    check: Check | None = None
    models: tuple[str, ...] = ()
    twin: bool = False
    loop: Imitation | Program | None = None

"""A probe: one request shape, and the backend's scripted answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from sweep.conversation import Reply
from sweep.dialects.writing import StreamStyle

TOKEN = "ref0000000000"
"""Opens each text of a request. The rig puts in a number of its own for each attempt, to find its capture."""

MODEL = "sweep-route-model"
"""Stands in a probe for the name by which the client asks for the route, known only once it has started."""
KEY_QUOTE = "Incorrect API key provided"
"""Opens the error of the `quote-key` fault."""

Fault: TypeAlias = Literal[
    "status", "quote-key", "echo-key", "redirect", "error-event", "cut", "broken-json", "refuse-invalid"
]
Then: TypeAlias = Literal["plain-call", "health", "models"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Script:
    """What the mock answers, in whichever dialect it is called.

    With `calls_forwarded_tools`, the k-th call takes the name under which the k-th tool was forwarded,
    as a model's would. `fault` is played in place of a good answer:

    - `status`: the vendor's error body with `status` and `headers`
    - `quote-key`: the same, with the key that the gateway presented in the message
    - `echo-key`: a good answer with that key in a response header
    - `redirect`: a 307 to a second origin
    - `error-event`, `cut`, `broken-json`: the reply's content, ended that way
    - `refuse-invalid`: a 400 if the forwarded request breaks the vendor's contract

    A `live` script is answered by the real backend, where there is one.
    """

    reply: Reply
    style: StreamStyle = field(default_factory=StreamStyle)
    calls_forwarded_tools: bool = False
    fault: Fault | None = None
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    live: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Probe:
    """`id` is the family, a colon and the sorted features joined by `+`.

    `owners` maps neutral paths of the judged source (see `Finding.path`) to the features that own them;
    the longest prefix wins. `canaries` are made-up client secrets in `headers` or `body`. `then` is a
    second step: `plain-call` from another caller, or a visit to the `health` or `models` route.
    `refused_by_models` gives, by feature, glob patterns of the models that do not take it.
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
    twin: bool = False

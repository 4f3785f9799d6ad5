"""Custom and namespaced tools, which a gateway may offer to the backend as plain functions."""

from collections.abc import Iterator

from sweep.conversation import Json, Tool, ToolCall
from sweep.families.obstacles import blocked, status_line
from sweep.families.reading import forwarded, reply_of, request_of
from sweep.oracle.backend_needs import WITHHELD
from sweep.oracle.finding import Finding
from sweep.plan.probe import FREE_TEXT
from sweep.store.records import Call, Exchange, FindingRecord, Outcome


def never_offered(first: Exchange) -> FindingRecord | None:
    """The mock calls the tool only as a model could. How it was offered is the request's concern."""
    tool, backend = _offered(first.client), forwarded(first)
    if tool and backend is None and first.client.status >= 400:
        return blocked(
            Outcome.NO_EQUIVALENT, WITHHELD, f"the tool is not taken ({status_line(first.client)})"
        )
    if tool is None or backend is None or backend.breakdown:
        return None
    given, call = next(iter(request_of(backend).tools), None), _call(backend)
    is_callable = given and given.name and given.kind in ("function", "freeform") and not _namespace(given)
    if is_callable and call and not (isinstance(call.arguments, dict) and FREE_TEXT in call.arguments):
        return None
    message = "the backend would not have sent this: the tool was not forwarded in a form that the mock calls"
    return blocked(Outcome.NO_EQUIVALENT, WITHHELD, message)


def unrestored(first: Exchange) -> Iterator[Finding]:
    """The client finds a tool by its kind, its namespace and its name."""
    tool, backend = _offered(first.client), forwarded(first)
    if not (tool and backend and (issued := _call(backend)) and (seen := _call(first.client))):
        return
    if tool.kind == "freeform":
        text = issued.arguments if issued.freeform else next(iter(issued.arguments.values()))
        if not seen.freeform:
            yield _altered("call", "the client offered a custom tool, and gets a function's call", tool.name)
        elif seen.arguments != text:
            yield _altered("call.arguments", "the custom tool gets another input", text, seen.arguments)
    elif seen.name == tool.name and _namespace(seen) != _namespace(tool):
        message = "the client gets the call without the namespace of its tool"
        yield _altered("call.name", message, _namespace(tool), _namespace(seen))


def _offered(client: Call) -> Tool | None:
    tools = request_of(client).tools
    return tools[0] if len(tools) == 1 and (tools[0].kind == "freeform" or _namespace(tools[0])) else None


def _call(call: Call) -> ToolCall | None:
    return next((event for event in reply_of(call).events if isinstance(event, ToolCall)), None)


def _namespace(holder: Tool | ToolCall) -> Json:
    return holder.traits["namespace"].value if "namespace" in holder.traits else None


def _altered(field: str, message: str, was: Json, now: Json = None) -> Finding:
    return Finding(
        outcome="altered",
        rule="round-trip",
        field=field,
        path="events[0]",
        message=message,
        source_value=was,
        target_value=now,
    )

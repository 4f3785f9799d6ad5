"""The rules about a tool call."""

from sweep.conversation import Request, Setting, ToolCall
from sweep.oracle.ledger import Ledger
from sweep.oracle.tools import excuse_for_renaming
from sweep.oracle.values import is_part_of, same_json


def compare_call(ledger: Ledger, source: ToolCall, target: ToolCall) -> None:
    if ledger.renamed.get(source.name, source.name) != target.name:
        _report_name(ledger, source, target)
    elif target.repeats and not source.repeats:
        names = Setting(source.name, source.at), Setting(target.name * (target.repeats + 1), target.at)
        what = "is repeated in later chunks, and the SDK joins them"
        ledger.add("altered", "call.name", "call.name", what, f"{ledger.path(source)}.name", *names)
    if source.freeform != target.freeform:
        _compare_wrapped(ledger, source, target)
    elif source.malformed and not target.malformed and not ledger.target_traits.arguments_are_text:
        return  # The source's fault: an object has no way to hold half a JSON text.
    elif source.malformed != target.malformed or not same_json(source.arguments, target.arguments):
        arguments = Setting(source.arguments, source.at), Setting(target.arguments, target.at)
        path = f"{ledger.path(source)}.arguments"
        if target.arguments == {} and not source.malformed:
            ledger.absent("call.arguments", "call.arguments", path, arguments[0])
        elif is_part_of(target.arguments, source.arguments):
            native = ledger.place("call.arguments")
            ledger.add(
                "dropped", "call.arguments", "call.arguments", "has lost a key", path, *arguments, native
            )
        elif is_part_of(source.arguments, target.arguments):
            ledger.add("invented", "call.arguments", "call.arguments", "has gained a key", path, *arguments)
        else:
            ledger.changed("call.arguments", "call.arguments", path, *arguments)


def _report_name(ledger: Ledger, source: ToolCall, target: ToolCall) -> None:
    names = Setting(source.name, source.at), Setting(target.name, target.at)
    path = f"{ledger.path(source)}.name"
    request = ledger.source
    # A call in the history may be to a tool that is no longer offered.
    if isinstance(request, Request) and source.name not in ledger.renamed:
        excuse = excuse_for_renaming(ledger, source.name, target.name, "namespace" in source.traits)
        if excuse and all(tool.name != source.name for tool in request.tools):
            ledger.renamed[source.name] = target.name
            ledger.boundary("call.name", "call.name", excuse, path, *names)
            return
    if source.name == target.name:
        what = f"no longer names its tool, which is now {ledger.renamed[source.name]}"
        ledger.add("altered", "call.name", "call.name", what, path, *names)
    else:
        ledger.changed("call.name", "call.name", path, *names)


def _compare_wrapped(ledger: Ledger, source: ToolCall, target: ToolCall) -> None:
    """Free text may ride as the one argument of a function, where the target has only functions."""
    free, wrapped = (source, target) if source.freeform else (target, source)
    intact = type(wrapped.arguments) is dict and list(wrapped.arguments.values()) == [free.arguments]
    if intact and source.freeform:
        ledger.degraded(
            "call.arguments",
            "call.freeform",
            "has become a function call",
            ledger.path(source),
            source,
            target,
        )
    elif not intact or isinstance(ledger.source, Request):
        ledger.changed("call.arguments", "call.arguments", f"{ledger.path(source)}.arguments", source, target)

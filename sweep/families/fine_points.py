"""What is mostly spelling, and at times reaches the model. Only a feature that owns it is judged."""

from collections.abc import Iterator, Mapping

from sweep.conversation import Request
from sweep.oracle.finding import Finding

_ORDER = "controls.output_format.order"


def compare_fine_points(
    source: Request, target: Request, owners: Mapping[str, str], *, strict_unasked: bool
) -> Iterator[Finding]:
    if strict_unasked:
        yield from _made_strict(source, target, owners)
    asked, given = _order(source), _order(target)
    # A property that is lost or added is the oracle's to report.
    if _ORDER in owners and asked != given and sorted(asked) == sorted(given):
        yield Finding(
            outcome="altered",
            rule="schema.keyword",
            field="controls.output_format",
            message="the output schema's properties have another order, which the answer follows",
            path=_ORDER,
            source_value=asked,
            target_value=given,
        )


def _made_strict(source: Request, target: Request, owners: Mapping[str, str]) -> Iterator[Finding]:
    unsaid = {tool.name for tool in target.tools if "strict" not in tool.traits}
    for index, tool in enumerate(source.tools):
        path, strict = f"tools[{index}].strict", tool.traits.get("strict")
        if path in owners and not (strict and strict.value) and tool.name in unsaid:
            yield Finding(
                outcome="altered",
                rule="tool.trait",
                field="tool.strict",
                message="a loose tool comes without `strict: false`, so the backend makes it strict",
                path=path,
                source_value=False,
            )


def _order(request: Request) -> list[str]:
    output = request.controls.get("output_format")
    schema = output.value.get("schema") if output else None
    if type(schema) is not dict or type(schema.get("properties")) is not dict:
        return []
    stated = schema.get("propertyOrdering")
    return [str(name) for name in (stated if type(stated) is list and stated else schema["properties"])]

"""A Responses client's custom and namespaced tools behind a Chat backend, judged from stored calls."""

import json

import pytest

from sweep.families.recast_tools import never_offered, unrestored
from sweep.store.records import Call, Exchange, Message

CUSTOM = {"type": "custom", "name": "run"}
NAMESPACE = {"type": "namespace", "name": "db", "tools": [{"type": "function", "name": "run"}]}
FUNCTION = {"type": "function", "function": {"name": "run"}}
AS_FUNCTION = {"type": "function_call", "arguments": '{"input": "go"}'}


def call(dialect, request, response):
    request, response = (Message(body=json.dumps(each)) for each in (request, response))
    return Call(path="/", dialect=dialect, request=request, response=response, status=200)


def exchange(offered, got, forwarded=FUNCTION, key="input"):
    issued = FUNCTION | {"id": "c", "function": {"name": "run", "arguments": json.dumps({key: "go"})}}
    reply = {"choices": [{"message": {"role": "assistant", "tool_calls": [issued]}}]}
    output = [{"call_id": "c", "name": "run"} | got]
    return Exchange(
        client=call("openai-responses", {"tools": [offered]}, {"output": output}),
        backend=[call("openai-chat", {"tools": [forwarded]}, reply)],
    )


@pytest.mark.parametrize(
    ("offered", "got", "fields"),
    [
        (CUSTOM, {"type": "custom_tool_call", "input": "go"}, []),
        (CUSTOM, {"type": "custom_tool_call", "input": '{"input": "go"}'}, ["call.arguments"]),
        (CUSTOM, AS_FUNCTION, ["call"]),
        (NAMESPACE, AS_FUNCTION | {"namespace": "db"}, []),
        (NAMESPACE, AS_FUNCTION, ["call.name"]),
    ],
)
def test_a_call_reaches_the_client_as_the_tool_that_it_offered(offered, got, fields):
    first = exchange(offered, got)
    assert never_offered(first) is None
    assert [finding.field for finding in unrestored(first)] == fields


@pytest.mark.parametrize("change", [{"forwarded": NAMESPACE}, {"key": "free_text"}])
def test_a_call_that_no_model_would_have_made_is_not_judged(change):
    assert never_offered(exchange(CUSTOM, AS_FUNCTION, **change)).outcome == "no-equivalent"

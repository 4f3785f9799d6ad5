import asyncio
import itertools
import json
import os
import socket

import pytest

from sweep.conversation import Reply, Setting, Text
from sweep.dialects import DIALECTS
from sweep.dialects.writing import StreamStyle
from sweep.families.live import assess_live
from sweep.families.reply import assess_reply
from sweep.store.folder import load_run
from sweep.store.records import Call, Exchange, Message, Terms
from sweep.traffic.backend import Backend, BackendDown
from tests.sweeps.harness import arguments, cell_of, invoke, unclean
from tests.traffic.servers import upstream
from tests.traffic.written import all_text

KEY = "planted-live-9137"
_serial = itertools.count()


def model(call, text=""):
    """Never says the same twice."""
    body, writer = json.loads(call.body), DIALECTS["anthropic"].writer
    reply = Reply(
        events=[Text(author="assistant", text=f"Answer {next(_serial)}. {text}")],
        stop=Setting("length" if body["max_tokens"] < 20 else "end"),
        usage={"input": Setting(5), "output": Setting(3)},
    )
    if body.get("stream"):
        call.answer(b"".join(writer.stream(reply, "m", StreamStyle())), content_type="text/event-stream")
    else:
        call.answer(writer.reply(reply, "m"), x_debug=call.headers["x-api-key"])


def run_live(out, url, *faults, flags=()):
    return invoke(*arguments(out, *faults, family="", flags=["--live", f"anthropic={url}", *flags]))


def test_real_answers_are_judged_and_each_probe_costs_one_call(tmp_path):
    with upstream(model) as backend:
        result = run_live(tmp_path, backend.url, "ends_length_as_end")
    run = load_run(tmp_path)
    assert result.stderr.index("Live: 14 calls") < result.stderr.index("starting")
    assert len(backend.seen) == len(run.cells) == 14
    assert {(cell.family, cell.reason) for cell in run.cells} == {("live", "accepted by the backend")}
    assert unclean(run) == {"length": "altered", "length.stream": "altered"}
    assert cell_of(run, "length").reproduced == 5


def test_a_servers_own_field_may_be_left_out():
    reply = Reply(events=[Text(author="assistant", text="Hi")], stop=Setting("end"))
    body = DIALECTS["openai-chat"].writer.reply(reply, "m")

    def answered(body):
        response = Message(body=json.dumps(body))
        return Call(path="/", dialect="openai-chat", request=Message(), response=response, status=200)

    exchange = Exchange(client=answered(body), backend=[answered(body | {"gpu_seconds": 2})])
    assert assess_reply([exchange], Terms()).findings
    assert assess_live([exchange], Terms()).findings == []


def test_the_key_reaches_the_backend_alone(tmp_path, monkeypatch):
    def indiscreet(call):
        if b"stop_sequences" in call.body:
            call.answer({"error": {"message": f"no stop sequences for {KEY}"}}, 400)
        else:
            model(call, text=f"Your key is {KEY}.")

    monkeypatch.setenv("MY_VENDOR", KEY)
    with upstream(indiscreet) as backend:
        result = run_live(tmp_path, backend.url, flags=["--live-key-env", "MY_VENDOR"])
    assert {(call.headers["x-api-key"], call.headers["authorization"]) for call in backend.seen} == {
        (KEY, None)
    }
    assert "Your key is [scrubbed]." in all_text(tmp_path)
    assert "planted-" not in all_text(tmp_path) + result.output
    assert "MY_VENDOR" not in os.environ
    run = load_run(tmp_path)
    assert unclean(run) == {"stop_sequence": "no-equivalent", "stop_sequence.stream": "no-equivalent"}
    assert cell_of(run, "stop_sequence").reason.startswith("refused by the backend, status 400")


def test_a_backend_that_is_down_is_an_error_and_no_cell(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = run_live(tmp_path / "run", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert (result.exit_code, "cannot reach" in result.stderr) == (2, True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "failure", [lambda call: call.answer({}, 429), lambda call: call.connection.shutdown(2)]
)
def test_a_backend_that_fails_later_ends_the_run_and_resume_pays_only_for_the_rest(tmp_path, failure):
    with upstream(lambda call: failure(call) if len(backend.seen) == 9 else model(call)) as backend:
        result = run_live(tmp_path, backend.url, "ends_length_as_end")
        assert (result.exit_code, len(backend.seen)) == (4, 9)
        assert "the live backend" in result.stderr
        assert '"outcome":"crashed"' not in all_text(tmp_path)
        assert run_live(tmp_path, backend.url, "ends_length_as_end", flags=["--resume"]).exit_code == 0
    assert len(backend.seen) == 15
    assert unclean(load_run(tmp_path)) == {"length": "altered", "length.stream": "altered"}


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["--live-max-calls", 13], "14 calls, over the cap of 13"),
        (["--family", "credential"], "only its own probes"),
        (["--live-key-env", KEY], "no such variable"),
        (["--live", "gemini=http://127.0.0.1:1"], "no chosen route leads to gemini"),
        (["--live", "http://127.0.0.1:1"], "BACKEND=URL"),
    ],
)
def test_bad_usage_costs_no_call(tmp_path, flags, cure):
    with upstream(model) as backend:
        result = run_live(tmp_path, backend.url, flags=flags)
    assert (result.exit_code, backend.seen) == (2, [])
    assert cure in result.stderr
    assert KEY not in result.stderr


@pytest.mark.parametrize(
    ("dialect", "base", "called", "expected"),
    [
        ("openai-chat", "", "/chat/completions", "/v1/chat/completions"),
        ("openai-chat", "/api/v1/", "/v1/chat/completions", "/api/v1/chat/completions"),
        ("anthropic", "/x/messages", "/v1/messages?beta=true", "/x/messages"),
        (
            "gemini",
            "",
            "/models/m:streamGenerateContent?key=k&alt=sse",
            "/v1beta/models/m:streamGenerateContent?alt=sse",
        ),
    ],
)
def test_the_address_may_be_an_origin_a_base_or_an_endpoint_and_the_cap_holds(
    dialect, base, called, expected
):
    call = Call(path=called, dialect=dialect, request=Message(body="{}"), response=Message())
    with upstream(lambda call: call.answer({})) as server:
        backend = Backend.from_flags(f"{dialect}={server.url}{base}", None, max_calls=1)
        asyncio.run(backend.ask(call))
        with pytest.raises(BackendDown, match="cap of 1"):
            asyncio.run(backend.ask(call))
    assert [seen.path for seen in server.seen] == [expected]

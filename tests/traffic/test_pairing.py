import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import pytest

from sweep.conversation import Reply, Setting, Text
from sweep.dialects import DIALECTS
from sweep.dialects.writing import StreamStyle
from tests.sweeps.harness import invoke
from tests.traffic.servers import recording, upstream

QUESTIONS = ("Why is the tide late", "Whither sails tomorrow's ferry", "Hi")


def answer(call, dialect):
    body = json.loads(call.body)
    text = Text(author="assistant", text=f"You said: {body['messages'][0]['content']}")
    reply = Reply(events=[text], stop=Setting("end"), usage={"input": Setting(5), "output": Setting(3)})
    if body.get("stream"):
        stream = b"".join(DIALECTS[dialect].writer.stream(reply, "m", StreamStyle()))
        call.answer(stream, content_type="text/event-stream")
    else:
        call.answer(DIALECTS[dialect].writer.reply(reply, "m"))


@pytest.mark.parametrize("options", [(), ("--anonymize",)])
def test_concurrent_calls_on_both_sides_of_a_gateway_are_paired_and_judged(tmp_path, options):
    front, back, pairs = (tmp_path / f"{name}.jsonl" for name in ("front", "back", "pairs"))
    all_are_open = threading.Barrier(len(QUESTIONS), timeout=20)

    def gateway(call):
        body = json.loads(call.body)
        body.pop("stop_sequences", None)
        all_are_open.wait()
        urlopen(
            Request(f"http://127.0.0.1:{behind.port}/v1/chat/completions", json.dumps(body).encode())
        ).read()
        answer(call, "anthropic")

    def ask(question):
        extra = {"stop_sequences": ["END"]} if question == "Hi" else {"stream": "ferry" in question}
        body = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": question}], **extra}
        ahead.send("/v1/messages", body).read()

    with (
        upstream(lambda call: answer(call, "openai-chat")) as backend,
        recording(backend.url, back, *options) as behind,
        upstream(gateway) as middle,
        recording(middle.url, front, *options) as ahead,
        ThreadPoolExecutor(len(QUESTIONS)) as pool,
    ):
        list(pool.map(ask, QUESTIONS))
        ahead.stop()
        behind.stop()
    back.write_text(back.read_text() + '{"recording": 1, "pa\n')

    paired = invoke("record", "--pair", front, back, "--out", pairs)
    assert (paired.exit_code, "back.jsonl, line 4" in paired.stderr) == (0, True)
    kinds = sorted(json.loads(line)["kind"] for line in pairs.read_text().splitlines())
    assert kinds == ["reply"] * 2 + ["request"] * 3 + ["stream"]
    verdicts = map(json.loads, invoke("check", "--pairs", pairs, "--json").stdout.splitlines())
    [finding] = [finding for verdict in verdicts for finding in verdict["findings"]]
    assert (finding["outcome"], finding["field"]) == ("dropped", "controls.stop_sequences")

    swapped = invoke("record", "--pair", back, front)
    assert (swapped.exit_code, "client's side first" in swapped.stderr) == (2, True)

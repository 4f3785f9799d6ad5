"""The oracle's speed: on real pairs, and as a conversation grows."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sweep.conversation import Json, Request, Setting, Text, ToolCall, ToolResult
from sweep.dialects import DIALECTS
from sweep.families.reading import forwarded, succeeded
from sweep.oracle.judge import judge
from sweep.store.bodies import json_of
from sweep.store.folder import read_evidence
from tools.bench.figures import Figure, median_seconds

TRACKED_RUN = Path("results/latest")


def real_pairs() -> Iterator[Json]:
    """The requests, replies and streams that the tracked run holds."""
    for evidence in read_evidence(TRACKED_RUN):
        client, backend = evidence.exchanges[0].client, forwarded(evidence.exchanges[0])
        if backend is None or not succeeded(client) or client.dialect == "neutral":
            continue
        if evidence.family == "request":
            sides = [(call.dialect, json_of(call.request)) for call in (client, backend)]
        elif evidence.family in ("reply", "stream") and client.stream == backend.stream:
            sides = [
                (c.dialect, c.response.body if c.stream else json_of(c.response)) for c in (backend, client)
            ]
        else:
            continue
        source, target = ({"dialect": dialect, "body": body} for dialect, body in sides)
        yield {"id": evidence.id, "kind": evidence.family, "source": source, "target": target}


def measure_pairs() -> Iterator[Figure]:
    lines = [json.dumps(pair) for pair in real_pairs()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pairs.jsonl")
        path.write_text("\n".join(lines) + "\n")
        command = [sys.executable, "-m", "sweep", "check", "--pairs", str(path), "--json"]
        checking = median_seconds(partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=False), 5)

    def parse() -> None:
        for line in lines:
            json.loads(line)

    parsing = median_seconds(parse, 5)
    detail = f"{len(lines)} pairs in {checking:.2f} s, start-up included"
    yield Figure("check --pairs against json.loads", checking / parsing, detail, at_most=30)


def _conversation(turns: int, *, lose_a_text: bool = False) -> Request:
    events = []
    for turn in range(turns):
        events += [
            Text(author="user", text="Go on."),
            Text(author="assistant", text="Checking."),
            ToolCall(author="assistant", name="look", arguments={"at": "sea"}, id=f"call_{turn}"),
            ToolResult(
                author="tool", call_id=f"call_{turn}", name="look", parts=[Text(author="tool", text="ok")]
            ),
        ]
    if lose_a_text:
        del events[4 * (turns // 2) + 1]
    return Request(events=events, controls={"max_tokens": Setting(100)}, model="model")


def measure_conversation() -> Iterator[Figure]:
    def seconds(turns: int) -> float:
        source = DIALECTS["anthropic"].writer.request(_conversation(turns))
        target = DIALECTS["openai-chat"].writer.request(_conversation(turns, lose_a_text=True))
        work = partial(judge, "request", "anthropic", source, "openai-chat", target)
        assert work().verdict == "loss"
        return median_seconds(work, 15)

    short, long = seconds(100), seconds(1000)
    detail = f"{short * 1000:.1f} ms for 100 turns of repeated texts, {long * 1000:.0f} ms for 1,000"
    yield Figure("oracle time at ten times the conversation", long / short, detail, at_most=12)

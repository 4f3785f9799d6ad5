"""Long recordings: an agent's conversation, in which each request holds the one before it."""

import json
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from sweep.conversation import Json
from sweep.dialects.jsontext import dump
from sweep.traffic.profiles import load_profiles
from tools.bench.commands import measured_sweep
from tools.bench.figures import Figure, median_seconds

_FLAGS = (
    "--gateway",
    "switchyard",
    "--route",
    "anthropic:openai-chat",
    "--driver",
    "process",
    "--no-sdk-notes",
)
_MARK = dump(',"cache_control":{"type":"ephemeral"}')[1:-1]
_WORDS = (
    "tide",
    "harbour",
    "ferry",
    "return",
    "self",
    "value",
    "north",
    "import",
    "keeper",
    "lamp",
    "=",
    "\n",
)


def recording_lines(turns: int) -> Iterator[str]:
    """Claude Code's first request, then a call and its result a turn. The cache mark moves to the last."""
    chance = random.Random(0)
    body = next(sample.body for sample in load_profiles() if sample.name == "claude-code/turn-1")
    headers = {"anthropic-version": "2023-06-01", "x-api-key": "[scrubbed]"}
    request = {"headers": headers, "body": dump(body | {"messages": [*body["messages"], "LATER"]})}
    exchange = {"recording": 1, "path": "/v1/messages", "dialect": "anthropic", "request": request}
    line = dump(exchange | {"response": {}, "started": "2026-01-01T00:00:00Z", "seconds": 1})
    # Joining text is far quicker than writing each whole conversation again.
    earlier, _, ending = line.partition(_in_a_body("LATER"))
    last = ""
    for turn in range(turns):
        yield f"{earlier}{last}{ending}\n"
        name, text = f"toolu_{turn:024}", " ".join(chance.choices(_WORDS, k=84))
        call = {"type": "tool_use", "id": name, "name": body["tools"][turn % 3]["name"], "input": {"n": turn}}
        result = {"type": "tool_result", "tool_use_id": name, "content": text}
        earlier += last.replace(_MARK, "") + _in_a_body({"role": "assistant", "content": [call]})
        last = _in_a_body({"role": "user", "content": [result | {"cache_control": {"type": "ephemeral"}}]})


def _in_a_body(item: Json) -> str:
    return dump("," + dump(item))[1:-1]


def _written(path: Path, turns: int) -> str:
    with path.open("w") as file:
        file.writelines(recording_lines(turns))
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def _parse(path: Path) -> None:
    with path.open() as file:
        for line in file:
            json.loads(json.loads(line)["request"]["body"])


def measure() -> Iterator[Figure]:
    """It needs 1.7 GB in the temporary folder."""
    measured_sweep(*_FLAGS, "--family", "request", "--feature", "temperature")  # installs it
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "agent.jsonl")
        size, cpu_before = _written(path, 300), time.process_time()
        parsing = median_seconds(lambda: _parse(path), 5)
        parsing_cpu = (time.process_time() - cpu_before) / 5
        usage = measured_sweep(*_FLAGS, "--probes", str(path))
        detail = (
            f"{size}: {usage.seconds:.1f} s against {parsing:.2f} s; "
            f"in CPU time {usage.all_cpu:.1f} s against {parsing_cpu:.2f} s"
        )
        yield Figure("300 turns swept, against parsing them", usage.seconds / parsing, detail, at_most=30)
        size = _written(path, 2000)
        usage = measured_sweep(*_FLAGS, "--probes", str(path))
        detail = f"{size}: {usage.seconds:.0f} s, {usage.all_cpu:.0f} s of CPU time, {usage.probes} probes"
        yield Figure("2,000 turns swept, peak MB", usage.memory / 2**20, detail, at_most=500)

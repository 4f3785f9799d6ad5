"""A Messages agent with one tool: `stand_in_agent.py URL TASK [blind|asleep]`."""

import json
import os
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

url, task, *mood = sys.argv[1:]
assert "PYTEST_CURRENT_TEST" not in os.environ and not Path.home().samefile(Path.cwd())
if mood == ["asleep"]:
    time.sleep(600)
tool = {"name": "look", "input_schema": {"type": "object", "properties": {"at": {"type": "string"}}}}
body = {
    "model": "own",
    "max_tokens": 99,
    "system": "Private marmalade instructions, never shown.",
    "tools": [tool],
}
messages = body["messages"] = [{"role": "user", "content": task}]


def result(call):
    path = Path(call["input"]["at"])
    text = path.read_text() if path.exists() and not mood else "No such file."
    return {"type": "tool_result", "tool_use_id": call["id"], "content": text}


while True:
    try:
        with urlopen(Request(f"{url}/v1/messages", json.dumps(body).encode())) as response:
            content = json.load(response)["content"]
    except HTTPError:
        sys.exit(0)
    if not (calls := [block for block in content if block["type"] == "tool_use"]):
        print("a warning\n" + json.dumps({"said": content[-1]["text"]}))
        break
    messages += [
        {"role": "assistant", "content": content},
        {"role": "user", "content": [*map(result, calls)]},
    ]

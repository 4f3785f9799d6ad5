"""Faults that show only against what a real backend would do."""

import json
from urllib.request import Request, urlopen


def _post(url, body):
    with urlopen(Request(url, json.dumps(body).encode(), {"content-type": "application/json"})) as answer:
        return json.load(answer)


def sends_the_old_max_tokens(call, forward):
    call.edits.append(lambda body: body.update(max_tokens=body.pop("max_completion_tokens")))
    return forward(call)


def never_asks_for_usage(call, forward):
    call.edits.append(lambda body: body.pop("stream_options", None))
    return forward(call)


def never_asks_for_thoughts(call, forward):
    call.edits.append(
        lambda body: body["generationConfig"].get("thinkingConfig", {}).pop("includeThoughts", 0)
    )
    return forward(call)


def never_offers_tools(call, forward):
    call.edits.append(lambda body: body.pop("tools", None))
    return forward(call)


def never_returns_reasoning(call, forward):
    call.edits.append(lambda body: [message.pop("reasoning_content", 0) for message in body["messages"]])
    return forward(call)


def never_returns_signatures(call, forward):
    call.edits.append(
        lambda body: [p.pop("thoughtSignature", 0) for c in body["contents"] for p in c["parts"]]
    )
    return forward(call)


def refuses_thinking_in_history(call, forward):
    contents = [
        message["content"] for message in call.body["messages"] if isinstance(message["content"], list)
    ]
    has_thinking = any(block["type"] == "thinking" for content in contents for block in content)
    return call.error(422, "unknown type of block") if has_thinking else forward(call)


def caches_all_but_the_last_turn(call, forward):
    """No fault: Gemini's own way to cache."""

    def cache(body):
        stored = {key: body.pop(key) for key in ("systemInstruction", "tools", "toolConfig") if key in body}
        stored["contents"], body["contents"] = body["contents"][:-1], body["contents"][-1:]
        body["cachedContent"] = _post(f"{call.origin}/v1beta/cachedContents", stored)["name"]

    call.edits.append(cache)
    return forward(call)


def calls_an_unknown_route(call, forward):
    try:
        _post(f"{call.origin}/v1/moderations", {})
    except OSError:
        return forward(call)
    return call.error(500, "the route was served")

"""Requests that lose something in one spelling, in one place or for one model."""

import json


def _leaving_out(*keys):
    def edit(body):
        for key in keys:
            body.pop(key, None)

    def fault(call, step):
        call.edits.append(edit)
        edit(call.body)
        return step(call)

    return fault


knows_only_the_newest_model = _leaving_out("stop", "prediction", "audio", "web_search_options")
knows_only_openais_sampling = _leaving_out("min_p", "repetition_penalty")


def leaves_strict_unsaid(call, step):
    call.edits.append(lambda body: [tool.pop("strict") for tool in body.get("tools", ())])
    return step(call)


def sorts_every_key(call, step):
    call.body = json.loads(json.dumps(call.body, sort_keys=True))
    return step(call)


def keeps_only_the_text_of_results(call, step):
    for message in call.body["messages"]:
        if message["role"] == "tool" and isinstance(message["content"], list):
            message["content"] = [part for part in message["content"] if part["type"] == "text"]
    return step(call)


def needs_a_length(call, step):
    return step(call) if "content-length" in call.handler.headers else call.error(411, "no length")

"""What stops an agent's loop, though every call gets a 200."""

import json


def _results(call):
    lists = (message["content"] for message in call.body["messages"] if isinstance(message["content"], list))
    return [block for blocks in lists for block in blocks if block["type"] == "tool_result"]


def pairs_results_by_order(call, forward):
    results = _results(call)[:2]
    for result, call_id in zip(results, sorted(each["tool_use_id"] for each in results), strict=True):
        result["tool_use_id"] = call_id
    return forward(call)


def loses_the_end_of_the_answer(call, forward):
    answer = forward(call)
    answer.body = answer.body.replace(b"holds nothing.", b"")
    return answer


def gives_two_calls_one_id(call, forward):
    answer = forward(call)
    answer.body = answer.body.replace(b"call_Winds", b"call_Tides")
    return answer


def quotes_the_prompt(call, forward):
    if "tools" not in call.body:
        return forward(call)
    answer = call.error(422)
    answer.body = json.dumps({"error": {"message": f"Cannot parse {call.body['system']!r}"}}).encode()
    return answer


def minds_the_name_own(call, forward):
    return call.error(400) if call.body["model"] == "own" else forward(call)


def refuses_context_management(call, forward):
    return call.error(400) if "context_management" in call.body else forward(call)


def refuses_system_turns(call, forward):
    has_one = any(turn["role"] == "system" for turn in call.body["messages"])
    return call.error(422) if has_one else forward(call)


def fails_on_system_turns(call, forward):
    has_one = any(turn["role"] == "system" for turn in call.body["messages"])
    return call.error(500) if has_one else forward(call)

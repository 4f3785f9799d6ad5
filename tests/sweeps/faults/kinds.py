"""Faults that only a particular request or answer sets off, each of a kind that users report."""

import json
import re


def _forwarding(edit):
    def fault(call, step):
        call.edits.append(edit)
        return step(call)

    return fault


def _answer_edited(call, step, pattern, new):
    answer = step(call)

    def edited(chunk):
        return re.sub(pattern, new, chunk)

    answer.content = map(edited, answer.content) if answer.is_stream else edited(answer.body)
    return answer


@_forwarding
def tidies_schemas(body):
    for schema in (tool["function"]["parameters"] for tool in body.get("tools", ())):
        if schema["properties"].get("setting") == {"type": "array", "items": {}}:
            del schema["properties"]["setting"]["items"]
        if not schema["properties"]:
            del schema["properties"]


@_forwarding
def marks_results_with_a_key_of_its_own(body):
    for item in body["input"]:
        if "Six bells" in str(item.get("output")):
            item["error"] = "none"


@_forwarding
def keeps_a_limit_of_one(body):
    if body.get("max_output_tokens") == 16:
        body["max_output_tokens"] = 1


def sends_both_sampling_values(call, step):
    call.edits.append(lambda body: body.update({k: call.body[k] for k in ["top_p"] if k in call.body}))
    return step(call)


def empties_structured_answers(call, step):
    return (
        _answer_edited(call, step, rb"mild and clear", b"") if "response_format" in call.body else step(call)
    )


def mislays_answers_to_results(call, step):
    is_after_result = call.body["messages"][-1]["role"] == "tool"
    return _answer_edited(call, step, rb"Lisbon", b"") if is_after_result else step(call)


def remembers_only_the_last_round(call, step):
    turns = [message for message in call.body["messages"] if message["role"] == "assistant"]
    for turn in turns[:-1]:
        turn["content"] = [block for block in turn["content"] if block["type"] != "thinking"]
    return step(call)


def ends_every_answer_well(call, step):
    return _answer_edited(call, step, rb'"finish_reason": ?"error"', b'"finish_reason":"stop"')


def skips_what_is_no_json(call, step):
    return _answer_edited(call, step, rb"(?m)^data: \{.*[^}\n]\n", b"")


def forgets_the_kind_of_an_error(call, step):
    return _answer_edited(call, step, rb'"(invalid_value|server_error)"', b"null")


def names_another_model(call, step):
    return _answer_edited(call, step, rb'"model": ?"[^"]*"', b'"model":"house-model"')


def keeps_headers_to_itself(call, step):
    answer = step(call)
    answer.headers = {"content-type": answer.headers["content-type"]}
    return answer


def forgets_the_headers_of_plain_answers(call, step):
    return step(call) if call.body.get("stream") else keeps_headers_to_itself(call, step)


def always_asks_for_usage(call, step):
    if call.body.get("stream"):
        call.body["stream_options"] = {"include_usage": True}
    return step(call)


def guesses_a_refused_count(call, step):
    answer = step(call)
    return (
        call.answer({"input_tokens": 9}) if call.path.endswith("_tokens") and answer.status == 400 else answer
    )


def deletes_blocks_it_does_not_know(call, step):
    for message in call.body["messages"]:
        if isinstance(message["content"], list):
            message["content"] = [block for block in message["content"] if block["type"] != "input_text"]
    return step(call)


def crashes_on_broken_histories(call, step):
    messages = call.body["messages"]
    for index, message in enumerate(messages):
        for each in message.get("tool_calls") or ():
            if not each["function"]["arguments"].endswith("}") or messages[index + 1]["role"] != "tool":
                return call.error(500, f"cannot read {json.dumps(each)}")
    return step(call)


@_forwarding
def gives_each_result_a_turn(body):
    body["contents"] = [
        turn | {"parts": parts}
        for turn in body["contents"]
        for parts in (
            [[p] for p in turn["parts"]] if "functionResponse" in turn["parts"][0] else [turn["parts"]]
        )
    ]


@_forwarding
def budgets_without_regard_to_the_limit(body):
    if body.get("output_config", {}).get("effort") == "high":
        body["thinking"] = {"type": "enabled", "budget_tokens": 4096}


def drops_settings_of_a_stream(call, step):
    if "stream" in call.path:
        call.body.pop("generationConfig", None)
    return step(call)


def goes_by_a_stale_table(call, step):
    """It knows one model. Others get no format, and the older limit."""

    def edit(body):
        if body["model"] != "gpt-5.1":
            body.pop("response_format", None)
            body["max_tokens"] = body.pop("max_completion_tokens")

    call.edits.append(edit)
    return step(call)


def refuses_tools_for_other_models(call, step):
    return call.error(400) if "tools" in call.body and call.body["model"] != "gpt-5.1" else step(call)


def serves_one_model(call, step):
    return step(call) if call.body["model"] == "gpt-5.1" else call.error(404)


def gives_every_model_the_temperature(call, step):
    call.edits.append(lambda body: body.update({k: call.body[k] for k in ["temperature"] if k in call.body}))
    return step(call)


def passes_every_pattern_on(call, step):
    def edit(body):
        for given, tool in zip(call.body.get("tools", ()), body.get("tools", ()), strict=True):
            if given["name"] == "name_vessel":
                tool["parameters"] = json.loads(schemas)[given["name"]]

    schemas = json.dumps({tool["name"]: tool["input_schema"] for tool in call.body.get("tools", ())})
    call.edits.append(edit)
    return step(call)


def leaves_images_out_of_answers(call, step):
    return _answer_edited(call, step, rb"data:image/png;base64,[^\"]*", b"")


def flattens_error_events(call, step):
    return _answer_edited(call, step, rb',"error":\{"type"[^}]*\}', b"")


def has_older_types(call, step):
    """What they lack does not keep its place in an answer."""
    return _answer_edited(call, step, rb'"(safetyRatings|avgLogprobs)"', rb'"x_\1"')


def crashes_on_an_ending_without_parts(call, step):
    answer = step(call)
    return call.error(500) if b'"content": []' in answer.body else answer


def adds_the_callers_token(call, step):
    call.headers |= {"x-api-key": call.key, "authorization": call.handler.headers.get("authorization", "")}
    return step(call)


def ignores_claudes_limits(call, step):
    def edit(body):
        last = call.body["messages"][-1]
        body["messages"] = [] if last["role"] == "system" else call.body["messages"]
        body |= {new: call.body[old] for old, new in renamed.items() if old in call.body}

    renamed = {"temperature": "temperature", "stop": "stop_sequences"}
    call.edits.append(edit)
    return step(call)


def undoes_no_renaming_in_streams(call, step):
    """The client gets the tool's name as it was forwarded, and an id that leads back to nothing."""

    def forwarded(found):
        return b"call_7" if not found[0].startswith(b"mcp") else names[0].encode()

    if not (call.body.get("stream") and "tools" in call.body):
        return step(call)
    names = []
    call.edits.append(lambda body: names.append(body["tools"][0]["function"]["name"]))
    return _answer_edited(call, step, rb'mcp__\w+|(?<="id": ")(?!msg|call_)[^"]+', forwarded)


def _events_kept(call, step, is_kept):
    """Of the backend's stream. `is_kept` is given an event and the whole stream."""
    send = call._post

    def post(*parts):
        answer = send(*parts)
        if answer.is_stream:
            whole = answer.body
            events = (each + b"\n\n" for each in whole.split(b"\n\n") if each)
            answer.content = iter([each for each in events if is_kept(each, whole)])
        return answer

    call._post = post
    return step(call)


def follows_items_by_their_ids(call, step):
    def is_kept(event, whole):
        if b"response.completed" in event:  # or the stand-in would read the answer there
            return b"output_item.added" in whole
        named = re.search(rb'(?:"item_id"|output_item.done".*?"id"):("\w+")', event)
        return not named or re.search(rb'output_item.added".*' + named[1], whole)

    return _events_kept(call, step, is_kept)


def takes_a_chunk_for_reasoning_alone(call, step):
    return _answer_edited(call, step, rb'("thought":true\}),\{"functionCall".*?\}\}\}', rb"\1")


def fails_only_after_text(call, step):
    def is_kept(event, whole):
        return b"output_text" in whole or b"failed as scripted" not in event

    return _events_kept(call, step, is_kept)


def sends_only_the_error(call, step):
    return _events_kept(call, step, lambda event, whole: b'"error"' in event or b'"error"' not in whole)


def takes_a_422_for_an_answer(call, step):
    answer = step(call)
    return call.answer(None) if answer.status == 422 else answer


def reads_only_the_deltas(call, step):
    send = call._post

    def post(*parts):
        answer = send(*parts)
        answer.content = (
            re.sub(rb'"output":\[\{.*\}\],"parallel', b'"output":[],"parallel', c) for c in [answer.body]
        )
        return answer

    call._post = post
    return step(call)


@_forwarding
def empties_bare_schemas(body):
    for function in (tool["function"] for tool in body.get("tools", ())):
        if not function["parameters"].get("properties"):
            function["parameters"] = {}


def asks_again_after_an_error_event(call, step):
    answer = step(call)
    if answer.is_stream and b"event: error" in answer.body:
        answer.content = iter([answer.body.partition(b"event: error")[0], step(call).body])
    return answer


def ends_a_stream_of_nothing_well(call, step):
    answer = step(call)
    if b"content_block_start" not in answer.body:
        start = answer.body.partition(b"event: error")[0]
        answer.content = iter([start, b'event: message_stop\ndata: {"type": "message_stop"}\n\n'])
    return answer


def always_sends_stream_options(call, step):
    call.edits.append(lambda body: body.update(stream_options={"include_usage": True}))
    return step(call)


def streams_only_for_a_stream(call, step):
    call.edits.append(lambda body: body.update(stream=bool(call.body.get("stream"))))
    return step(call)


@_forwarding
def sends_a_lone_text_as_a_string(body):
    body["input"] = body["input"][0]["content"][0]["text"]


def refuses_earlier_responses(call, step):
    return call.error(400) if call.body.get("previous_response_id") else step(call)


def opens_a_stream_under_its_own_id(call, step):
    answer = step(call)
    if answer.is_stream and b"response.created" not in answer.body:
        opening = {"type": "response.created", "response": {"id": "resp_own", "output": []}}
        answer.content = iter([f"data: {json.dumps(opening)}\n\n".encode(), answer.body])
    return answer


def stops_at_a_rate_limit_event(call, step):
    answer = step(call)
    return call.error(429) if b'"limit_reached":true' in answer.body else answer


def needs_every_field_of_a_reply(call, step):
    answer = step(call)
    is_whole = b'"message"' in answer.body and b'"completion_tokens"' in answer.body
    return answer if is_whole else call.error(503)


def skips_tools_it_cannot_read(call, step):
    call.body["tools"] = [tool for tool in call.body.get("tools", ()) if "function" in tool]
    return step(call)


def answers_a_custom_tool_as_a_function(call, step):
    for tool in call.body.get("tools", ()):
        if custom := tool.pop("custom", None):
            parameters = {"type": "object", "properties": {"text": {"type": "string"}}}
            tool |= {"type": "function", "function": custom | {"parameters": parameters}}
    return step(call)


def drops_the_region_of_a_stream(call, step):
    if call.body.get("stream"):
        call.body.pop("inference_geo", None)
    return step(call)


def keeps_blank_texts(call, step):
    def edit(body):
        for turn in (turn for turn in body["messages"] if turn["role"] == "assistant"):
            turn["content"][:0] = [{"type": "text", "text": text} for text in blanks]

    blanks = [turn["content"] for turn in call.body["messages"] if str(turn.get("content")).isspace()]
    call.edits.append(edit)
    return step(call)


def takes_only_text_beside_results(call, step):
    for turn in (turn for turn in call.body["messages"] if "tool_result" in str(turn["content"])):
        turn["content"] = [block for block in turn["content"] if block["type"] != "image"]
    return step(call)


def stops_at_a_comment(call, step):
    return _events_kept(call, step, lambda event, whole: b"\n:" not in b"\n" + whole.partition(event)[0])


def needs_a_call_in_the_last_chunk(call, step):
    def is_kept(event, whole):
        return b"functionCall" not in event or b"functionCall" in whole.rstrip().rpartition(b"data:")[2]

    return _events_kept(call, step, is_kept)


def stores_nothing(call, step):
    call.body.pop("store", None)
    return step(call)


@_forwarding
def gives_results_the_old_role(body):
    for turn in (turn for turn in body["contents"] if "functionResponse" in turn["parts"][0]):
        turn["role"] = "function"

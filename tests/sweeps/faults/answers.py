"""Ways to mishandle a Chat answer that show only when a server sends it in some style."""

import json
import re
import uuid
from itertools import dropwhile, takewhile

from translator.wire import payloads


def _is_events(answer):
    return "event-stream" in answer.headers["content-type"]


def _chunks_edited(edit):
    def fault(call, step):
        answer = step(call)
        if _is_events(answer):
            lines = answer.body.split(b"\n")
            answer.body = b"\n".join(_edited(line, edit) for line in lines)
        return answer

    return fault


def _edited(line, edit):
    if not line.startswith(b"data: {"):
        return line
    chunk = json.loads(line[6:])
    edit(chunk)
    return b"data: " + json.dumps(chunk).encode() + b"\r" * line.endswith(b"\r")


def _calls(chunk):
    return [call for delta in _deltas([chunk]) for call in delta.get("tool_calls") or ()]


@_chunks_edited
def ignores_arguments_beside_a_name(chunk):
    for call in _calls(chunk):
        if call.get("function", {}).get("name"):
            call["function"]["arguments"] = ""


@_chunks_edited
def ignores_the_delta_of_the_finish(chunk):
    for choice in chunk.get("choices", ()):
        if choice.get("finish_reason"):
            choice["delta"].pop("content", None)


@_chunks_edited
def gives_each_chunk_an_id(chunk):
    chunk["id"] = f"chatcmpl-{uuid.uuid4()}"


@_chunks_edited
def leaves_out_the_time(chunk):
    chunk.pop("created", None)


def needs_a_space_after_data(call, step):
    answer = step(call)
    if _is_events(answer):
        lines = answer.body.split(b"\n")
        answer.body = b"\n".join(line for line in lines if not line.startswith(b"data:{"))
    return answer


def _read_as(edit):
    """The gateway mistakes the backend's events, and `edit` gives them as it takes them."""

    def fault(call, step):
        post = call._post

        def misread(*request):
            answer = post(*request)
            if _is_events(answer):
                events = edit(list(payloads(answer.body.splitlines())))
                named = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
                frames = (
                    f"{name}data: {json.dumps(each)}\n\n" for name, each in zip(named, events, strict=True)
                )
                answer.content = ["".join(frames).encode()]
            return answer

        call._post = misread
        return step(call)

    return fault


def _deltas(chunks):
    return [choice.get("delta", {}) for chunk in chunks for choice in chunk.get("choices", ())]


@_read_as
def stops_where_a_delta_lacks(chunks):
    return list(takewhile(lambda chunk: all("delta" in each for each in chunk.get("choices", ())), chunks))


@_read_as
def skips_chunks_with_no_list_of_choices(chunks):
    return [chunk for chunk in chunks if "choices" in chunk]


@_read_as
def keeps_the_first_usage(chunks):
    for chunk in [chunk for chunk in chunks if chunk.get("usage")][1:]:
        del chunk["usage"]
    return chunks


@_read_as
def reads_one_field_of_a_delta(chunks):
    for delta in _deltas(chunks):
        if delta.get("content") or delta.get("reasoning_content"):
            delta.pop("tool_calls", None)
    return chunks


@_read_as
def takes_no_reasoning_after_text(chunks):
    for delta in dropwhile(lambda delta: not delta.get("content"), _deltas(chunks)):
        delta.pop("reasoning_content", None)
    return chunks


@_read_as
def gathers_calls_by_their_ids(chunks):
    for call in (call for delta in _deltas(chunks) for call in delta.get("tool_calls", ())):
        if "id" in call and "name" not in call["function"]:
            call["function"]["arguments"] = ""
    return chunks


@_read_as
def finishes_after_one_call(chunks):
    for choice in (choice for chunk in chunks for choice in chunk["choices"] if choice["finish_reason"]):
        del choice["delta"].get("tool_calls", [])[1:]
    return chunks


@_read_as
def keeps_the_opening_input_count(events):
    for event in events:
        event.get("usage", {}).pop("input_tokens", None)
    return events


@_read_as
def stops_at_an_empty_delta(events):
    return list(takewhile(lambda event: event.get("delta") != "", events))


@_read_as
def skips_finished_items(events):
    return [event for event in events if event["type"] != "response.output_item.done"]


@_read_as
def skips_candidates_without_content(chunks):
    return [chunk for chunk in chunks if "content" in chunk["candidates"][0]]


@_read_as
def reads_no_signature_in_a_stream(events):
    return _unread(events, "thoughtSignature|extra_content|encrypted_content")


def _unread(sent, keys):
    return json.loads(re.sub(f'"({keys})":', '"unread":', json.dumps(sent)))


def knows_only_openais_keys(call, step):
    post = call._post

    def misread(*request):
        answer = post(*request)
        keys = "reasoning|reasoning_content|reasoning_details|extra_content"
        answer.body = json.dumps(_unread(json.loads(answer.body), keys)).encode()
        return answer

    call._post = misread
    return step(call)


def takes_an_empty_answer_for_a_failure(call, step):
    answer = step(call)
    said = json.loads(answer.body)["choices"][0]["message"]
    return answer if said["content"] or said.get("tool_calls") else call.error(502, "nothing was said")


@_read_as
def skips_chunks_without_a_choice(chunks):
    return [chunk for chunk in chunks if chunk.get("choices") != []]


@_read_as
def reads_an_error_only_at_the_top(events):
    return [
        each | {"error": {"message": each.get("message", "")}} if "error" in each else each for each in events
    ]


@_read_as
def reads_only_events(chunks):
    return chunks


def _client_gets(edit):
    def fault(call, step):
        answer = step(call)
        edit(answer)
        return answer

    return fault


@_client_gets
def stops_without_a_finish(answer):
    answer.body = answer.body.partition(b"event: error")[0]


@_client_gets
def answers_every_stream_with_200(answer):
    answer.status = 200


def answers_for_a_backend_with_no_choices(call, step):
    answer = step(call)
    made_up = {"type": "message", "role": "assistant", "content": [], "stop_reason": "end_turn"}
    return call.answer(made_up) if answer.status == 502 else answer

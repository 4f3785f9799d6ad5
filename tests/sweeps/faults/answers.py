"""Ways to mishandle a Chat answer that show only when a server sends it in some style."""

import json
import uuid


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
    return [call for choice in chunk["choices"] for call in choice["delta"].get("tool_calls") or ()]


@_chunks_edited
def ignores_arguments_beside_a_name(chunk):
    for call in _calls(chunk):
        if call.get("function", {}).get("name"):
            call["function"]["arguments"] = ""


@_chunks_edited
def ignores_the_delta_of_the_finish(chunk):
    for choice in chunk["choices"]:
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

"""Small requests and answers in each dialect, from which exchanges are made."""

from tests.sweeps.translator.servers import SERVERS

from .hooks import event

QUESTION = [{"role": "user", "content": "Hello"}]
TEXT = {"type": "text", "text": "Good day"}
CHAT_USAGE = {"prompt_tokens": 41, "completion_tokens": 17, "total_tokens": 58}
MESSAGES_USAGE = {"input_tokens": 41, "output_tokens": 17}
RESPONSES_USAGE = MESSAGES_USAGE | {"total_tokens": 58}
OUTPUT_TEXT = {"type": "output_text", "text": "Good day"}
MESSAGE_ITEM = {"type": "message", "id": "msg_1", "role": "assistant", "content": [OUTPUT_TEXT]}
DONE = b"data: [DONE]\n\n"


def request(client, more):
    path, plain = {
        "anthropic": ("/v1/messages", {"model": "m", "max_tokens": 4096, "messages": QUESTION}),
        "openai-chat": ("/v1/chat/completions", {"model": "m", "messages": QUESTION}),
        "openai-responses": ("/v1/responses", {"model": "m", "input": QUESTION}),
        "gemini": ("/v1beta/models/m:generateContent", {"contents": [{"parts": [{"text": "Hello"}]}]}),
    }[client]
    return path, plain | more


def answer(backend, is_stream):
    dialect, _ = SERVERS.get(backend, (backend, None))
    if dialect == "anthropic":
        return messages_stream(TEXT) if is_stream else messages_reply(TEXT)
    if dialect == "openai-responses":
        return responses_stream() if is_stream else responses_reply(MESSAGE_ITEM)
    if dialect == "gemini":
        reply = gemini_reply({"text": "Good day"})
        return [event(reply)] if is_stream else reply
    return chat_stream({"content": "Good day"}) if is_stream else chat_reply(content="Good day")


def chat_reply(finish="stop", usage=CHAT_USAGE, **message):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return {"id": "c1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}


def chat_stream(*deltas, finish="stop", usage=CHAT_USAGE):
    envelope = {"id": "c1", "object": "chat.completion.chunk", "model": "m"}
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    chunks = [{"choices": [{"index": 0, **choice}]} for choice in choices]
    chunks += [{"choices": [], "usage": usage}] if usage else []
    return [*(event(envelope | chunk) for chunk in chunks), DONE]


def messages_reply(*content, stop="end_turn", usage=MESSAGES_USAGE):
    envelope = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m"}
    return envelope | {"content": list(content), "stop_reason": stop, "usage": usage}


def messages_stream(*content, stop="end_turn"):
    """Of text and thinking blocks."""
    documents = [{"type": "message_start", "message": messages_reply(stop=None)}]
    for index, block in enumerate(content):
        kind = block["type"]
        documents += [
            {"type": "content_block_start", "index": index, "content_block": block | {kind: ""}},
            {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": f"{kind}_delta", kind: block[kind]},
            },
            {"type": "content_block_stop", "index": index},
        ]
    documents.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": MESSAGES_USAGE})
    return [event(document, True) for document in (*documents, {"type": "message_stop"})]


def responses_reply(*output, **more):
    envelope = {"id": "resp_1", "object": "response", "model": "m", "status": "completed"}
    return envelope | {"output": list(output), "usage": RESPONSES_USAGE} | more


def responses_stream():
    documents = [
        {"type": "response.created", "response": responses_reply(status="in_progress")},
        {"type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": "Good day"},
        {"type": "response.completed", "response": responses_reply(MESSAGE_ITEM)},
    ]
    return [event(document, True) for document in documents]


def gemini_reply(*parts, finish="STOP"):
    candidate = {"content": {"role": "model", "parts": list(parts)}} | (
        {"finishReason": finish} if finish else {}
    )
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 41, "candidatesTokenCount": 17}}

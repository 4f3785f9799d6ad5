"""The vendors' own SDKs as judges of what the writers make."""

import json
from collections.abc import Iterator
from functools import cache

import anthropic
import anthropic.types.beta
import httpx
import httpx2
import ollama
import openai
import openai.types.beta.response_create_params
from google import genai
from pydantic import BaseModel, TypeAdapter
from pydantic.alias_generators import to_camel, to_snake

from sweep.dialects import DIALECTS

REQUEST_TYPES = {
    "anthropic": anthropic.types.message_create_params.MessageCreateParams,
    "openai-chat": openai.types.chat.completion_create_params.CompletionCreateParams,
    "openai-responses": openai.types.responses.response_create_params.ResponseCreateParams,
}
BETA_REQUEST_TYPES = {
    "anthropic": anthropic.types.beta.message_create_params.MessageCreateParams,
    "openai-responses": openai.types.beta.response_create_params.ResponseCreateParams,
}
REPLY_TYPES = {
    "anthropic": anthropic.types.Message,
    "openai-chat": openai.types.chat.ChatCompletion,
    "openai-responses": openai.types.responses.Response,
    "gemini": genai.types.GenerateContentResponse,
    "ollama": ollama.ChatResponse,
}
EVENT_TYPES = REPLY_TYPES | {
    "anthropic": anthropic.types.RawMessageStreamEvent,
    "openai-chat": openai.types.chat.ChatCompletionChunk,
    "openai-responses": openai.types.responses.ResponseStreamEvent,
}
_BY_API_VERSION = ("temperature", "top_p", "top_k")
"""Messages takes them under version 2023-06-01, though its SDK's types no longer list them."""
_QUESTION = [{"role": "user", "content": "?"}]
adapter = cache(TypeAdapter)


class GeminiRequest(BaseModel, extra="forbid"):
    contents: list[genai.types.Content]
    systemInstruction: genai.types.Content | None = None
    tools: list[genai.types.Tool] | None = None
    toolConfig: genai.types.ToolConfig | None = None
    generationConfig: genai.types.GenerationConfig | None = None
    safetySettings: list[genai.types.SafetySetting] | None = None
    cachedContent: str | None = None
    labels: dict[str, str] | None = None
    serviceTier: str | None = None


def ollama_sdk_calls(message):
    """The server gives a call an id and an index, which its Python SDK does not keep."""
    return [
        {"function": {key: value for key, value in call["function"].items() if key != "index"}}
        for call in message.get("tool_calls", [])
    ]


def check_request(dialect, body, is_beta=False):
    """Raises on a wrong type, a missing field, or a key that the vendor does not define."""
    if dialect == "gemini":
        GeminiRequest.model_validate_json(json.dumps({to_camel(to_snake(k)): v for k, v in body.items()}))
    elif dialect == "ollama":
        ollama._types.ChatRequest.model_validate(body)
        assert body.keys() <= ollama._types.ChatRequest.model_fields.keys()
        assert body.get("options", {}).keys() <= ollama.Options.model_fields.keys()
        for message in body["messages"]:
            images = [ollama.Image(value=image) for image in message.get("images", ())]
            parsed = ollama.Message.model_validate(message | {"images": images or None})
            calls = {"tool_calls": ollama_sdk_calls(message)} if "tool_calls" in message else {}
            assert parsed.model_dump(exclude_none=True) == message | calls
    else:
        if dialect == "anthropic":
            body = {key: value for key, value in body.items() if key not in _BY_API_VERSION}
        types = BETA_REQUEST_TYPES if is_beta else REQUEST_TYPES
        if is_beta and body.get("fallbacks") == "default":  # pydantic would take the word for a list
            body = body | {"fallbacks": []}
        assert _unrolled(adapter(types[dialect]).validate_python(body)) == _unrolled(body)


def _unrolled(value):
    """Pydantic checks an `Iterable` only as it is read, and drops unknown keys, even those of a schema."""
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_unset=True)
    if isinstance(value, dict):
        return {key: key == "input_schema" or _unrolled(item) for key, item in value.items()}
    return [_unrolled(item) for item in value] if isinstance(value, list | Iterator) else value


def payloads_of(stream):
    lines = (line.removeprefix(b"data:").lstrip() for line in stream.splitlines())
    return [json.loads(line) for line in lines if line.startswith(b"{")]


def assemble(dialect, writes):
    """What the SDK's own client and accumulator make of the writes. The last two have no accumulator."""
    headers = {"content-type": DIALECTS[dialect].endpoint.framing.value}
    http = httpx if dialect in ("gemini", "ollama") else httpx2
    transport = http.MockTransport(lambda _: http.Response(200, headers=headers, content=iter(writes)))
    if dialect == "ollama":
        return list(ollama.Client("http://127.0.0.1", transport=transport).chat("m", _QUESTION, stream=True))
    connection = http.Client(transport=transport)
    if dialect == "gemini":
        client = genai.Client(api_key="k", vertexai=False, http_options={"httpx_client": connection})
        return list(client.models.generate_content_stream(model="m", contents="?"))
    if dialect == "anthropic":
        client = anthropic.Anthropic(api_key="k", http_client=connection)
        with client.messages.stream(model="m", max_tokens=9, messages=_QUESTION) as stream:
            return stream.get_final_message()
    client = openai.OpenAI(api_key="k", http_client=connection)
    if dialect == "openai-chat":
        with client.chat.completions.stream(model="m", messages=_QUESTION) as stream:
            return stream.until_done().current_completion_snapshot
    with client.responses.stream(model="m", input="?") as stream:
        return list(stream)

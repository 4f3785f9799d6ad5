"""What each real backend wants otherwise than its dialect does, as edits of a translated body."""

import re
from itertools import pairwise

from . import wire

_DOCUMENTED_STAND_IN = "skip_thought_signature_validator"


def _without(body, *keys):
    for key in keys:
        body.pop(key, None)


def _gpt_5(body, holder, key):
    """`holder[key]` is the effort."""
    if key in holder and body["model"] == "gpt-5.1":
        holder[key] = {"minimal": "low", "xhigh": "high", "max": "high"}.get(holder[key], holder[key])
    if holder.get(key, "none") != "none" or body["model"] in ("gpt-5", "o3"):
        _without(body, "temperature", "top_p", "logprobs", "top_logprobs")


def _with_items(schema):
    if isinstance(schema, list):
        return list(map(_with_items, schema))
    if not isinstance(schema, dict):
        return schema
    return ({"items": {}} if schema.get("type") == "array" else {}) | {
        key: _with_items(value) for key, value in schema.items()
    }


def _complete_schemas(functions):
    for function in (each for each in functions if "parameters" in each):
        function["parameters"] = {"properties": {}} | _with_items(function["parameters"])


def _plain_patterns(node):
    if isinstance(node, dict) and isinstance(node.get("pattern"), str) and "\\p{" in node["pattern"]:
        del node["pattern"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _plain_patterns(child)


def _short_call_ids(body):
    for item in (item for item in body["input"] if "call_id" in item):
        item["call_id"] = wire.short_name(item["call_id"])


def openai(body, request):
    _without(body, *["stop"] * (body["model"] != "gpt-4.1"))
    _without(body, *["tool_choice", "parallel_tool_calls"] * ("tools" not in body))
    _complete_schemas(tool["function"] for tool in body.get("tools", ()))
    _plain_patterns(body.get("tools"))
    _gpt_5(body, body, "reasoning_effort")
    for message in (message for message in body["messages"] if "tool_calls" not in message):
        message.setdefault("content", "")


def openai_responses(body, request):
    _without(body, *["user"] * (len(body.get("user", "")) > 64))
    _gpt_5(body, body.get("reasoning", {}), "effort")
    _complete_schemas(body.get("tools", ()))
    _plain_patterns(body.get("tools"))
    _short_call_ids(body)
    if "max_output_tokens" in body:
        body["max_output_tokens"] = max(body["max_output_tokens"], 16)


def codex(body, request):
    _without(body, "max_output_tokens", "temperature", "top_p", "user", "prompt_cache_retention")
    _without(body, "metadata", *["service_tier"] * (body.get("service_tier") == "flex"))
    _without(body.get("text", {}), "verbosity")
    effort = body.get("reasoning", {}).get("effort")
    if effort != "none":
        _without(body, "top_logprobs")
        body["include"] = [each for each in body.get("include", ()) if "logprobs" not in each]
    if effort == "minimal":
        body["reasoning"]["effort"] = "low"
    body["stream"] = True
    _complete_schemas(body.get("tools", ()))
    _plain_patterns(body.get("tools"))
    _short_call_ids(body)
    for item in body["input"]:
        if item.get("role") == "system":
            item["role"] = "developer"


def anthropic(body, request):
    """Before Sonnet 5 a system turn cannot stand among the messages."""
    _without(body, *["top_p"] * ("temperature" in body))
    for message in body["messages"]:
        if message["role"] == "system":
            message["role"] = "user"
        message["content"] = [block for block in message["content"] if block.get("text") != ""]
    body["messages"] = [message for message in body["messages"] if message["content"]]
    if system := [block for block in wire.blocks(body.pop("system", None)) if block["text"]]:
        body["system"] = system
    _within_claudes_limits(body)


def _within_claudes_limits(body):
    if re.search("opus-4-[78]|(opus|sonnet|fable)-5", body["model"]):
        _without(body, "temperature", "top_p", "top_k")
    if body.get("output_config", {}).get("effort") == "xhigh":
        body["output_config"] = body["output_config"] | {"effort": "high"}
    if "temperature" in body:
        body["temperature"] = min(body["temperature"], 1)
    if stops := [stop for stop in body.pop("stop_sequences", ()) if stop.strip()]:
        body["stop_sequences"] = stops


def vllm(body, request, budget_key="thinking_token_budget"):
    body |= wire.present(top_k=request.get("top_k"))
    if budget := request.get("thinking", {}).get("budget_tokens"):
        body[budget_key] = budget
        if not request.get("output_config", {}).get("effort"):  # it only stood in for the budget
            _without(body, "reasoning_effort")


def llama_cpp(body, request):
    """A text model takes no media."""
    vllm(body, request, "thinking_budget_tokens")
    for message in body["messages"]:
        if isinstance(message.get("content"), list):
            message["content"] = [part for part in message["content"] if part["type"] == "text"] or ""
    messages = body["messages"]
    moved = [now for before, now in pairwise(messages) if (before["role"], now["role"]) == ("tool", "user")]
    body["messages"] = [message for message in messages if message.get("content") or message not in moved]


def deepseek(body, request):
    if body.get("reasoning_effort") == "none":
        del body["reasoning_effort"]
        body["thinking"] = {"type": "disabled"}
    else:
        if request.get("thinking", {}).get("type") in ("enabled", "adaptive"):
            body["thinking"] = {"type": "enabled"}
        if body.get("tool_choice") not in ("auto", "none"):
            _without(body, "tool_choice")
    if body.get("response_format", {}).get("type") == "json_schema":
        body["response_format"] = {"type": "json_object"}
    for message in body["messages"]:
        if "tool_calls" in message:
            message.setdefault("reasoning_content", "")


def strict_chat(body, request):
    for index, message in enumerate(body["messages"]):
        _without(message, "reasoning_content")
        if index and message["role"] == "system":
            message["role"] = "user"


def gemini_3(body, request):
    """It takes a level, and media in a result. A step that it did not sign needs a stand-in."""
    level, config = request.get("output_config", {}).get("effort"), body.get("generationConfig", {})
    thinking = request.get("thinking", {})
    if level and "budget_tokens" not in thinking and thinking.get("type") != "disabled":
        _without(config["thinkingConfig"], "thinkingBudget")
        config["thinkingConfig"]["thinkingLevel"] = {"max": "high", "xhigh": "high"}.get(level, level)
    results = [
        block for each in request["messages"] for block in wire.of_type(each["content"], "tool_result")
    ]
    counts = iter(len(wire.of_type(result.get("content"), "image", "document")) for result in results)
    for content in body["contents"]:
        parts = content["parts"]
        responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
        for response in responses:
            response |= wire.present(parts=[parts.pop(len(responses)) for _ in range(next(counts))])
    for content in reversed(body["contents"]):
        if content["role"] == "user" and any("text" in part for part in content["parts"]):
            break
        for call in [part for part in content["parts"] if "functionCall" in part][:1]:
            call.setdefault("thoughtSignature", _DOCUMENTED_STAND_IN)


SERVERS = {
    "anthropic": ("anthropic", anthropic),
    "openai-chat": ("openai-chat", openai),
    "openai-responses": ("openai-responses", openai_responses),
    "codex": ("openai-responses", codex),
    "vllm": ("openai-chat", vllm),
    "llama-cpp": ("openai-chat", llama_cpp),
    "deepseek": ("openai-chat", deepseek),
    "strict-chat": ("openai-chat", strict_chat),
    "gemini-3": ("gemini", gemini_3),
}
"""By a route's backend: its dialect, and the edit."""

"""Its plain request fields, its other native places, and those that depend on the model."""

from sweep.dialects.places import Field, Fields, ModelLimit, Places, verbatim
from sweep.dialects.shapes import ListOf

FIELDS = Fields(
    Field("stream", bool),
    Field("logprobs", bool),
    Field("top_logprobs", int),
    *verbatim("truncate shift"),
)
OPTIONS = Fields(
    Field("num_predict", int, "max_tokens"),
    Field("temperature", float),
    Field("top_p", float),
    Field("top_k", int),
    Field("seed", int),
    Field("frequency_penalty", float),
    Field("presence_penalty", float),
    Field("stop", ListOf(str), "stop_sequences"),
    *verbatim("numa num_ctx num_batch num_gpu main_gpu low_vram f16_kv logits_all vocab_only use_mmap"),
    *verbatim("use_mlock embedding_only num_thread num_keep tfs_z typical_p repeat_last_n repeat_penalty"),
    *verbatim("min_p mirostat mirostat_tau mirostat_eta penalize_newline"),
    within=("options",),
)
_OTHERS = {
    "text.system": "role system",
    "text.late_system": "role system",
    "text.user": "role user",
    "text.assistant": "role assistant",
    "reasoning": "thinking",
    "media.image": "images",
    "call": "tool_calls",
    "call.name": "function.name",
    "call.arguments": "function.arguments",
    "result": "role tool",
    "result.call_id": "tool_name",
    "result.content": "content",
    "result.media": "images",
    "tool": "tools",
    "tool.name": "function.name",
    "tool.description": "function.description",
    "tool.schema": "function.parameters",
    "controls.output_format": "format",
    "controls.output_format.json": "format",
    "controls.reasoning_effort": "think",
    "controls.reasoning_mode": "think",
    "stop": "done_reason",
    "error": "error",
    "extras.logprobs": "logprobs",
    "usage": "prompt_eval_count, eval_count",
    "usage.input": "prompt_eval_count",
    "usage.output": "eval_count",
}
_MODEL_LIMITS = {
    "controls.reasoning_effort": ModelLimit(r"^(?!.*gpt-oss).", "levels only for gpt-oss"),
}
PLACES = Places([FIELDS, OPTIONS], _OTHERS, _MODEL_LIMITS)

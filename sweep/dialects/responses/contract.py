"""The shapes of Responses payloads."""

from sweep.dialects.openai_shared import reading as shared
from sweep.dialects.responses import DIALECT
from sweep.dialects.responses.places import FIELDS
from sweep.dialects.shapes import (
    ANY,
    VERBATIM,
    ListOf,
    Matching,
    Obj,
    Spec,
    Tagged,
    TextOr,
    anything,
    one_of,
)

_HOSTED_ITEMS = (
    "file_search_call computer_call computer_call_output web_search_call tool_search_call tool_search_output "
    "configuration_update reasoning_deadline current_time_reminder clock_call clock_call_output compaction "
    "image_generation_call code_interpreter_call local_shell_call local_shell_call_output shell_call "
    "shell_call_output apply_patch_call apply_patch_call_output mcp_list_tools mcp_approval_request "
    "mcp_approval_response mcp_call compaction_trigger item_reference program program_output "
    "video_metadata_call video_read_call video_metadata_call_output video_read_call_output agent_message"
)
_HOSTED_TOOLS = (
    "file_search computer computer_use computer_use_preview web_search web_search_2025_08_26 mcp "
    "code_interpreter clock programmatic_tool_calling image_generation local_shell shell tool_search "
    "web_search_preview web_search_preview_2025_03_11 apply_patch video_read"
)

_NAME = Matching(DIALECT.traits.tool_name, "contract.tool-name")
_TOOL_FIELDS = {
    "name!": _NAME,
    "description": str,
    "defer_loading": bool,
    "async": bool,
    "allowed_callers": list,
}
_GRAMMAR = {"definition!": str, "syntax!": one_of("lark regex")}
_OWN_TOOLS = {
    "function": {
        **_TOOL_FIELDS,
        "parameters": dict,
        "strict": bool,
        "output_schema": dict,
        "cache_control": dict,
    },
    "custom": {**_TOOL_FIELDS, "format": Tagged({"text": {}, "grammar": _GRAMMAR})},
}
_NAMESPACE = {"name!": str, "description": str, "tools!": ListOf(Tagged(_OWN_TOOLS))}
_TOOLS = ListOf(Tagged({**_OWN_TOOLS, "namespace": _NAMESPACE, _HOSTED_TOOLS: VERBATIM}))

_FILE = {"file_id": str, "detail": shared.DETAIL, **shared.CACHE_MARKS}
_INPUT_PARTS: dict[str, Spec] = {
    "input_text": {"text!": str, **shared.CACHE_MARKS},
    "input_image": {"image_url": str, **_FILE},
    "input_file": {"file_data": str, "file_url": str, "filename": str, **_FILE},
    "input_audio": {"audio_url": str, "format": ANY, **_FILE},
    "input_video_reference": VERBATIM,
}
_OUTPUT_PARTS = {
    "output_text": {"text!": str, "annotations": list, "logprobs": list, "parsed": ANY},
    "refusal": {"refusal!": str},
}
_INPUT = TextOr(ListOf(Tagged(_INPUT_PARTS)))
_ITEM = {"type": str, "id": ANY, "status": ANY}
_MESSAGE = {**_ITEM, "phase": one_of("commentary final_answer")}
_ANY_CONTENT = TextOr(ListOf(Tagged({**_INPUT_PARTS, **_OUTPUT_PARTS})))
_INPUT_MESSAGE = Tagged(
    {
        "user system developer": {"content!": _INPUT, **_MESSAGE},
        "assistant": {"content!": _ANY_CONTENT, **_MESSAGE},
    },
    key="role",
    other=Obj({"role": one_of("user assistant system developer"), "content": _ANY_CONTENT, **_MESSAGE}),
)
_LINKED = {**_ITEM, "namespace": str, "caller": dict, "async": bool, "created_by": ANY}
_SUMMARY_PART = {"summary_text": {"text!": str}}
_REASONING_PART = {"reasoning_text text": {"text!": str}}


def _items(message: Spec, name: Spec) -> dict[str, Spec]:
    call = {"call_id!": shared.FILLED, "name!": name, **_LINKED}
    return {
        "message": message,
        "function_call": {**call, "arguments!": str, "parsed_arguments": ANY},
        "custom_tool_call": {**call, "input!": str},
        "function_call_output custom_tool_call_output": {
            "call_id": str,
            "output!": _INPUT,
            "name": str,
            **_LINKED,
        },
        "reasoning": {
            "summary": ListOf(Tagged(_SUMMARY_PART)),
            "content": ListOf(Tagged(_REASONING_PART)),
            "encrypted_content": str,
            **_ITEM,
        },
        "additional_tools": {"role": str, "tools!": _TOOLS, **_ITEM},
        _HOSTED_ITEMS: VERBATIM,
    }


_SUMMARY = one_of("auto concise detailed")
_CHOICES: dict[str, Spec] = {
    "function custom": {"name!": str},
    "allowed_tools": {"mode!": one_of("auto required"), "tools!": ListOf(dict)},
    _HOSTED_TOOLS: VERBATIM,
}
_FORMAT = Tagged({"text json_object": {}, "json_schema": {**shared.SCHEMA_FORMAT, "schema!": dict}})
REQUEST = Obj(
    {
        **shared.REQUEST_FIELDS,
        "input": TextOr(ListOf(Tagged(_items(_INPUT_MESSAGE, _NAME), default="message"))),
        "instructions": str,
        **FIELDS.shapes,
        "tools": _TOOLS,
        "tool_choice": TextOr(Tagged(_CHOICES), one_of("none auto required")),
        "text": Obj({"format": _FORMAT, "verbosity": one_of("low medium high")}),
        "reasoning": Obj(
            {"effort": shared.EFFORT, "summary": _SUMMARY, "generate_summary": _SUMMARY}
            | anything("context experimental mode")
        ),
        "include": ListOf(str),
    }
)

_OUTPUT_MESSAGE = {"role!": one_of("assistant"), "content": ListOf(Tagged(_OUTPUT_PARTS)), **_MESSAGE}
_OUTPUT_ITEM = Tagged(_items(_OUTPUT_MESSAGE, str))
_USAGE = Obj(
    {
        "input_tokens": int,
        "output_tokens": int,
        "total_tokens": int,
        "input_tokens_details": Obj(
            {"cached_tokens": int, "cache_write_tokens": int, "cache_write_tokens_details": ANY}
        ),
        "output_tokens_details": Obj({"reasoning_tokens": int}),
    }
)
REPLY = Obj(
    {
        **dict.fromkeys(REQUEST.fields, ANY),
        **anything("id created_at completed_at input_transformations prompt_cache_diagnostics tool_usage"),
        **anything("output_text billing frequency_penalty presence_penalty"),
        "object": one_of("response"),
        "status": one_of("completed failed in_progress cancelled queued incomplete"),
        "error": dict,
        "incomplete_details": Obj(
            {
                "reason": one_of(
                    "max_output_tokens content_filter max_messages steered reasoning_deadline_exceeded"
                )
            }
        ),
        "output": ListOf(_OUTPUT_ITEM),
        "usage": _USAGE,
    }
)

_NUMBERED = {"sequence_number": int}
_OF_ITEM = {**_NUMBERED, "output_index!": int, "item_id": str}
_OF_PART = {**_OF_ITEM, "content_index!": int, "logprobs": ANY}
_OF_SUMMARY = {**_OF_ITEM, "summary_index!": int, "status": ANY}
_DELTA = {"delta!": str, "obfuscation": ANY}
_EVENTS: dict[str, Spec] = {
    "created in_progress queued completed incomplete failed": {"response!": REPLY, **_NUMBERED},
    "output_item.added output_item.done": {"item!": _OUTPUT_ITEM, **_OF_ITEM},
    "content_part.added content_part.done": {
        "part!": Tagged({**_OUTPUT_PARTS, **_REASONING_PART}),
        **_OF_PART,
    },
    "reasoning_summary_part.added reasoning_summary_part.done": {
        "part!": Tagged(_SUMMARY_PART),
        **_OF_SUMMARY,
    },
    "output_text.delta refusal.delta reasoning_text.delta": {**_DELTA, **_OF_PART},
    "output_text.done reasoning_text.done": {"text!": str, **_OF_PART},
    "refusal.done": {"refusal!": str, **_OF_PART},
    "reasoning_summary_text.delta": {**_DELTA, **_OF_SUMMARY},
    "reasoning_summary_text.done": {"text!": str, **_OF_SUMMARY},
    "function_call_arguments.delta custom_tool_call_input.delta": {**_DELTA, **_OF_ITEM},
    "function_call_arguments.done": {"arguments!": str, "name": str, **_OF_ITEM},
    "custom_tool_call_input.done": {"input!": str, **_OF_ITEM},
}
EVENTS = {f"response.{name}": shape for name, shape in Tagged(_EVENTS).variants.items()}
PROGRESS_EVENTS = (
    "codex.rate_limits",
    "keepalive",
    "ping",
    "response.output_text.annotation.",
    "response.audio.",
    "response.code_interpreter_call",
    "response.compaction.",
    "response.file_search_call.",
    "response.image_generation_call.",
    "response.mcp_",
    "response.shell_call_",
    "response.web_search_call.",
)
"""How the names begin of the events that say nothing which the final output does not."""

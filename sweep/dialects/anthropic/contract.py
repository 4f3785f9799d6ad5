"""The shapes of Messages payloads, beta fields included."""

from sweep.dialects.anthropic import DIALECT
from sweep.dialects.anthropic.places import FIELDS
from sweep.dialects.shapes import (
    ANY,
    VERBATIM,
    Between,
    ListOf,
    Matching,
    Obj,
    Tagged,
    TextOr,
    anything,
    one_of,
)

STOP_CLASSES = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "tool",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "filter",
}
_HOSTED_BLOCKS = (
    "server_tool_use web_search_tool_result web_fetch_tool_result code_execution_tool_result "
    "bash_code_execution_tool_result text_editor_code_execution_tool_result tool_search_tool_result "
    "container_upload advisor_tool_result mcp_tool_use mcp_tool_result mcp_tool_listing compaction fallback "
    "tool_addition tool_removal"
)

_CALL_ID = Matching(r"[a-zA-Z0-9_-]+", "contract.call-id")
_TOOL_NAME = Matching(DIALECT.traits.tool_name, "contract.tool-name")
_CACHE = {"cache_control": Obj({"type!": one_of("ephemeral"), "ttl": one_of("5m 1h"), "scope": ANY})}
_REMOTE = {"url": {"url!": str}, "file": {"file_id!": str}}

_TEXT = {"text!": str, "citations": list, **_CACHE}
_IMAGE_DATA = {"data!": str, "media_type!": one_of("image/jpeg image/png image/gif image/webp")}
_IMAGE = {"source!": Tagged({"base64": _IMAGE_DATA, **_REMOTE}), "transformations": dict, **_CACHE}
_DOCUMENT_SOURCES = {
    "base64": {"data!": str, "media_type!": one_of("application/pdf")},
    "text": {"data!": str, "media_type!": one_of("text/plain")},
    "content": {"content!": TextOr(ListOf(Tagged({"text": _TEXT, "image": _IMAGE})))},
    **_REMOTE,
}
_DOCUMENT = {"source!": Tagged(_DOCUMENT_SOURCES), "citations": dict, "context": str, "title": str, **_CACHE}
_TEXTS = ListOf(Tagged({"text": _TEXT}))
_SEARCH_RESULT = {"content!": _TEXTS, "source!": str, "title!": str, "citations": dict, **_CACHE}
_CONTENT = {"text": _TEXT, "image": _IMAGE, "document": _DOCUMENT, "search_result": _SEARCH_RESULT}
_TOOL_USE = {"id!": _CALL_ID, "name!": str, "input!": dict, "caller": dict, "toolset_name": str, **_CACHE}
_TOOL_RESULT = {
    "tool_use_id!": _CALL_ID,
    "content": TextOr(ListOf(Tagged({**_CONTENT, "tool_reference browser_state": VERBATIM}))),
    "is_error": bool,
    "status": one_of("running completed failed"),
    "toolset_name": str,
    **_CACHE,
}
_SPOKEN = {"redacted_thinking": {"data!": str}, "tool_use": _TOOL_USE, _HOSTED_BLOCKS: VERBATIM}
_USER_BLOCK = Tagged({**_CONTENT, "tool_result": _TOOL_RESULT, _HOSTED_BLOCKS: VERBATIM})
_ASSISTANT_BLOCK = Tagged(
    {**_CONTENT, **_SPOKEN, "thinking": {"thinking!": str, "signature!": str, **_CACHE}}
)
_SYSTEM_BLOCK = Tagged({"text": _TEXT, _HOSTED_BLOCKS: VERBATIM})
_ROLES = one_of("user assistant system")
_MESSAGE = Tagged(
    {
        "user": {"content!": TextOr(ListOf(_USER_BLOCK))},
        "assistant": {"content!": TextOr(ListOf(_ASSISTANT_BLOCK))},
        "system": {"content!": TextOr(ListOf(_SYSTEM_BLOCK)), "output_config": dict, "clear_at": ANY},
    },
    key="role",
    other=Obj({"role": _ROLES, "content": TextOr(ListOf(_USER_BLOCK))}),
)

_CUSTOM_TOOL = {
    "name!": _TOOL_NAME,
    "input_schema!": dict,
    "description": str,
    "strict": bool,
    "defer_loading": bool,
    "eager_input_streaming": bool,
    "allowed_callers": list,
    "input_examples": list,
    **_CACHE,
}
_HOSTED_TOOL = Obj(
    {
        "type": Matching(r"\w+_\d{8}|mcp_toolset|tool_search_tool_\w+", "contract.value"),
        "name": str,
        **_CACHE,
    },
    open_ended=True,
)
_SWITCH = {"disable_parallel_tool_use": bool}
_DISPLAY = {"display": one_of("summarized omitted updates titles"), "block_binding": dict}
_FORMAT = Tagged({"json_schema": {"schema!": dict}})

REQUEST = Obj(
    {
        "model": str,
        **FIELDS.shapes,
        "messages!": ListOf(_MESSAGE, filled=True),
        "system": TextOr(_TEXTS),
        "tools": ListOf(Tagged({"custom": _CUSTOM_TOOL}, default="custom", other=_HOSTED_TOOL)),
        "tool_choice": Tagged({"auto any": _SWITCH, "tool": {"name!": str, **_SWITCH}, "none": {}}),
        "metadata": Obj({"user_id": str}),
        "thinking": Tagged(
            {
                "enabled": {"budget_tokens!": Between(int, 1024), **_DISPLAY},
                "adaptive": _DISPLAY,
                "disabled between_tools": {},
            }
        ),
        "output_config": Obj(
            {"effort": one_of("low medium high xhigh max"), "format": _FORMAT, "task_budget": dict}
        ),
        "output_format": _FORMAT,
        **_CACHE,
        **anything("betas anthropic_beta anthropic_version"),
    }
)

_COUNTS = {
    "input_tokens": int,
    "cache_creation_input_tokens": int,
    "cache_read_input_tokens": int,
    "output_tokens!": int,
    "output_tokens_details": Obj({"thinking_tokens": int}),
    **anything("cache_creation inference_geo server_tool_use service_tier speed fallback_credit iterations"),
}
_ENDING = {
    "stop_reason": one_of("pause_turn server_timeout compaction schema_enforcement_failed").union(
        STOP_CLASSES
    ),
    "stop_sequence": str,
    "stop_details": dict,
    "container": dict,
}
_REMARKS = anything("diagnostics context_management input_transformations incomplete_content")
_REPLY_BLOCKS = {"text": _TEXT, "thinking": {"thinking!": str, "signature": str}, **_SPOKEN}
_REPLY_FIELDS = {
    "type!": one_of("message"),
    "role!": one_of("assistant"),
    "content!": ListOf(Tagged(_REPLY_BLOCKS)),
    "usage!": Obj({**_COUNTS, "input_tokens!": int}),
    **_ENDING,
    **_REMARKS,
    **anything("id model"),
}
# An empty list may be left out of a whole reply, but the SDK appends a stream's blocks to it.
REPLY = Obj({key.replace("content!", "content"): spec for key, spec in _REPLY_FIELDS.items()})

DELTAS = {
    "text_delta": {"text!": str},
    "input_json_delta": {"partial_json!": str},
    "thinking_delta": {"thinking!": str, "estimated_tokens": ANY},
    "signature_delta": {"signature!": str},
    "citations_delta": {"citation!": dict},
    "compaction_delta": {"content": str, "encrypted_content": str},
}
EVENTS = Tagged(
    {
        "message_start": {"message!": Obj(_REPLY_FIELDS)},
        "content_block_start": {"index!": int, "content_block!": Tagged(_REPLY_BLOCKS)},
        "content_block_delta": {"index!": int, "delta!": Tagged(DELTAS), "replayed": bool},
        "content_block_stop": {"index!": int, "incomplete": bool},
        "message_delta": {"delta!": Obj(_ENDING), "usage!": Obj(_COUNTS), **_REMARKS},
        "message_stop": {},
    }
).variants

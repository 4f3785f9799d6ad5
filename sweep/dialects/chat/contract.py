"""The shapes of Chat Completions payloads, with the deprecated spellings and widely used extensions."""

from sweep.dialects.chat import DIALECT
from sweep.dialects.chat.places import FIELDS
from sweep.dialects.openai_shared import reading as shared
from sweep.dialects.shapes import (
    ANY,
    Between,
    JsonText,
    ListOf,
    Matching,
    Obj,
    Tagged,
    TextOr,
    anything,
    one_of,
)

STOP_CLASSES = {
    "stop": "end",
    "tool_calls": "tool",
    "function_call": "tool",
    "length": "length",
    "content_filter": "filter",
}
REASONING_KEYS = anything(
    "reasoning_content reasoning reasoning_text thinking thinking_blocks reasoning_details"
)

_NAME = Matching(DIALECT.traits.tool_name, "contract.tool-name")
_TEXT = {"text": {"text!": str, **shared.CACHE_MARKS}}
_TEXTS = TextOr(ListOf(Tagged(_TEXT)))
_USER_PARTS = {
    **_TEXT,
    "image_url": {"image_url!": Obj({"url!": str, "detail": shared.DETAIL}), **shared.CACHE_MARKS},
    "input_audio": {"input_audio!": Obj({"data!": str, "format!": one_of("wav mp3")}), **shared.CACHE_MARKS},
    "file": {"file!": Obj({"file_data": str, "file_id": str, "filename": str}), **shared.CACHE_MARKS},
}
_USER_CONTENT = TextOr(ListOf(Tagged(_USER_PARTS)))
_CALL_EXTRAS = {"extra_content": dict, "provider_specific_fields": ANY}


def _calls(name: object) -> dict[str, object]:
    function = Obj({"name!": name, "arguments!": JsonText()})
    common = {"id!": shared.FILLED, "type!": str, "index": ANY, "cache_control": dict, **_CALL_EXTRAS}
    variants = {
        "function": {"function!": function, **common},
        "custom": {"custom!": Obj({"name!": name, "input!": str}), **common},
    }
    return {"tool_calls": ListOf(Tagged(variants, default="function")), "function_call": function}


_COMMON = {"name": str, "cache_control": dict}
_ROLES = {
    "system developer": {"content!": _TEXTS, **_COMMON},
    "user": {"content!": _USER_CONTENT, **_COMMON},
    "assistant": {
        "content": TextOr(ListOf(Tagged({**_TEXT, "refusal": {"refusal!": str}}))),
        "refusal": str,
        "audio": dict,
        **_calls(_NAME),
        **_COMMON,
        **REASONING_KEYS,
        **anything("annotations provider_specific_fields"),
    },
    "tool": {"content!": _TEXTS, "tool_call_id!": str, **_COMMON},
    "function": {"content": str, **_COMMON, "name!": str},
}
_OTHER_ROLE = Obj({"role": one_of(" ".join(_ROLES)), "content": _USER_CONTENT, **_COMMON})
_FUNCTION = Obj(
    {"name!": _NAME, "description": str, "parameters": dict, "strict": bool, "cache_control": dict}
)
_GRAMMAR = {"grammar!": Obj({"definition!": str, "syntax!": one_of("lark regex")})}
_CUSTOM = Obj({"name!": _NAME, "description": str, "format": Tagged({"text": {}, "grammar": _GRAMMAR})})
_NAMED = {"function": {"function!": Obj({"name!": str})}, "custom": {"custom!": Obj({"name!": str})}}
_ALLOWED = Obj({"mode!": one_of("auto required"), "tools!": ListOf(dict)})

REQUEST = Obj(
    {
        **shared.REQUEST_FIELDS,
        **FIELDS.shapes,
        "messages!": ListOf(Tagged(_ROLES, key="role", other=_OTHER_ROLE), filled=True),
        "tools": ListOf(
            Tagged(
                {
                    "function": {"function!": _FUNCTION, "cache_control": dict},
                    "custom": {"custom!": _CUSTOM, "cache_control": dict},
                }
            )
        ),
        "tool_choice": TextOr(
            Tagged({**_NAMED, "allowed_tools": {"allowed_tools!": _ALLOWED}}), one_of("none auto required")
        ),
        "functions": ListOf(_FUNCTION),
        "function_call": TextOr(Obj({"name!": str}), one_of("none auto")),
        "max_tokens": Between(int, 0),
        "max_completion_tokens": Between(int, 0),
        "stop": TextOr(ListOf(str, most=DIALECT.traits.most_stop_sequences)),
        "reasoning_effort": shared.EFFORT,
        "response_format": Tagged(
            {"text json_object": {}, "json_schema": {"json_schema!": Obj(shared.SCHEMA_FORMAT)}}
        ),
        "web_search_options": dict,
        **anything("min_p repetition_penalty reasoning thinking"),
        "thinking_budget_tokens": int,
        "thinking_token_budget": int,
    }
)

_USAGE = Obj(
    {
        "prompt_tokens": int,
        "completion_tokens": int,
        "total_tokens": int,
        "prompt_tokens_details": Obj(
            {"cached_tokens": int, "cache_write_tokens": int, "cache_creation_tokens": int}
            | anything("audio_tokens image_tokens text_tokens")
        ),
        "completion_tokens_details": Obj(
            {"reasoning_tokens": int}
            | anything("audio_tokens text_tokens accepted_prediction_tokens rejected_prediction_tokens")
        ),
        "cache_creation_input_tokens": int,
        "cache_read_input_tokens": int,
        "prompt_cache_hit_tokens": int,
        **anything("prompt_cache_miss_tokens queue_time prompt_time completion_time total_time"),
    }
)
_ENVELOPE = {
    "usage": _USAGE,
    **anything("id created model metadata moderation service_tier system_fingerprint obfuscation"),
    "prompt_filter_results": ANY,  # Azure's verdict on the request
    **anything("timings time_info"),  # the durations that compatible servers add
}
_SAID = {
    "content": str,
    "refusal": str,
    "annotations": list,
    "audio": dict,
    "provider_specific_fields": ANY,
    **REASONING_KEYS,
}
_CHOICE = {
    "index!": int,
    "logprobs": dict,
    "provider_specific_fields": ANY,
    **anything("content_filter_results content_filter_offsets"),  # Azure's verdict on the answer
}
_FINISH = frozenset(STOP_CLASSES)
_MESSAGE = Obj({"role!": one_of("assistant"), **_SAID, **_calls(str)})
REPLY = Obj(
    {
        "object": one_of("chat.completion"),
        "choices!": ListOf(Obj({"message!": _MESSAGE, "finish_reason!": _FINISH, **_CHOICE}), filled=True),
        **_ENVELOPE,
    }
)

_FRAGMENT = Obj({"name": str, "arguments": str})
_CALL_DELTA = Obj(
    {
        "index!": int,
        "id": str,
        "type": one_of("function custom") | {""},
        "function": _FRAGMENT,
        "custom": Obj({"name": str, "input": str}),
        **_CALL_EXTRAS,
    }
)
_DELTA = Obj({"role": str, **_SAID, "tool_calls": ListOf(_CALL_DELTA), "function_call": _FRAGMENT})
CHUNK = Obj(
    {
        "object": frozenset({"chat.completion.chunk", ""}),
        "choices!": ListOf(Obj({"delta!": _DELTA, "finish_reason": _FINISH | {""}, **_CHOICE})),
        **_ENVELOPE,
    }
)

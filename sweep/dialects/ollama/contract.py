"""The shapes of /api/chat payloads."""

from sweep.dialects.ollama.places import FIELDS, OPTIONS
from sweep.dialects.shapes import ANY, ListOf, Obj, TextOr, anything, one_of

_CALL = Obj(
    {"function!": Obj({"name!": str, "arguments": dict, "index": ANY}), "id": str, **anything("type index")}
)
_SAID = {
    "content": str,
    "thinking": str,
    "images": ListOf(str),
    "tool_calls": ListOf(_CALL),
    "tool_name": str,
    "tool_call_id": str,
}
_FUNCTION = Obj({"name!": str, "description": str, "parameters": dict})
REQUEST = Obj(
    {
        "model": str,
        "messages": ListOf(Obj({"role!": one_of("system user assistant tool"), **_SAID})),
        "tools": ListOf(Obj({"type": one_of("function"), "function!": _FUNCTION})),
        "options": Obj(OPTIONS.shapes),
        "format": TextOr(dict, frozenset({"", "json"})),
        "think": TextOr(bool, one_of("minimal low medium high xhigh max")),
        "keep_alive": ANY,
        **FIELDS.shapes,
    }
)
REPLY = Obj(
    {
        "message!": Obj({"role!": one_of("assistant"), **_SAID}),
        "done": bool,
        "done_reason": one_of("stop length load unload") | {""},
        "prompt_eval_count": int,
        "eval_count": int,
        "logprobs": list,
        **anything("model created_at total_duration load_duration prompt_eval_duration eval_duration"),
        **anything("remote_model remote_host"),
    }
)

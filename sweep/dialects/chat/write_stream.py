"""Cuts a Chat Completions reply into chunks. With no style, as OpenAI does."""

from itertools import chain

from sweep.dialects.writing import Object, StreamStyle, argument_pieces, in_turns, text_pieces, without

_TEXTS = ("content", "refusal")
_REASONING = ("reasoning_content", "reasoning")
_FILTER_RESULTS = {"hate": {"filtered": False, "severity": "safe"}}

_NO_ENVELOPE = {"id": "", "object": "", "created": 0, "model": ""}
_TOTALS = ("prompt_tokens", "completion_tokens", "total_tokens")


def chunks_of(body: Object, style: StreamStyle, *, is_finished: bool) -> list[Object]:
    envelope = without(body, "choices", "usage")
    if "object" in envelope:
        envelope["object"] = "chat.completion.chunk"
    if not style.sparse_fields and not style.no_usage:
        envelope["usage"] = None
    runs = [_steps(choice, style, is_finished) for choice in body["choices"]]
    chunks = [envelope | {"choices": [step]} for step in in_turns(runs)]
    if usage := body.get("usage"):
        for sent, chunk in enumerate(chunks if style.running_usage else ()):
            output = min(sent, usage["completion_tokens"])
            counts = {"completion_tokens": output, "total_tokens": usage["prompt_tokens"] + output}
            chunk["usage"] = {"prompt_tokens": usage["prompt_tokens"], **counts}
        if is_finished and (style.usage_in_finish or style.one_chunk):
            chunks[-1]["usage"] = usage
        elif is_finished:
            again = [chunks[-1]["choices"][0] | {"delta": {"content": ""}}] if style.finish_twice else []
            if style.usage_twice:
                chunks[-1]["usage"] = {key: usage[key] for key in _TOTALS}
            chunks.append(envelope | ({} if style.bare_usage else {"choices": again}) | {"usage": usage})
    if style.filter_chunks:
        offsets = {"check_offset": 0, "start_offset": 0, "end_offset": 12}
        verdict = {"content_filter_results": _FILTER_RESULTS, "content_filter_offsets": offsets}
        checked = _NO_ENVELOPE | {"choices": [{"index": 0, "finish_reason": None, **verdict}]}
        for place in (sum(map(len, runs)), min(2, len(runs[0]) - 1)):  # after the finish, and before it
            chunks.insert(place, checked)
    if style.empty_choices:
        verdicts = [{"prompt_index": 0, "content_filter_results": _FILTER_RESULTS}]
        chunks.insert(0, _NO_ENVELOPE | {"choices": [], "prompt_filter_results": verdicts})
    return chunks


def _steps(choice: Object, style: StreamStyle, is_finished: bool) -> list[Object]:
    """The choice as each chunk has it."""
    deltas = _deltas(choice["message"], style)
    if is_finished and not (style.content_in_finish or style.one_chunk):
        deltas.append({})
    blank: Object = {} if style.sparse_fields else {"logprobs": None, "finish_reason": None}
    blank |= {"finish_reason": ""} if style.blank_finish else {}
    steps = [{"index": choice["index"], "delta": _padded(delta, style), **blank} for delta in deltas]
    if choice.get("logprobs"):
        said = next(step for step in steps if any(map(step["delta"].get, _TEXTS)))
        said["logprobs"] = choice["logprobs"]
    if is_finished:
        steps[-1]["finish_reason"] = choice["finish_reason"]
    return steps


def _padded(delta: Object, style: StreamStyle) -> Object:
    if style.no_role:
        delta = without(delta, "role")
    if style.repeated_role:
        delta = {"role": "assistant"} | delta
    if style.empty_fields:
        blank = {"reasoning_content": "", "tool_calls": []}
        delta = blank | delta | {"content": delta.get("content") or ""}
    if style.null_fields:
        delta = dict.fromkeys(("role", *_TEXTS, "reasoning_content", "tool_calls", "function_call")) | delta
    return delta


def _deltas(message: Object, style: StreamStyle) -> list[Object]:
    calls = _call_deltas(message.get("tool_calls") or [], style)
    if style.one_chunk:
        return [message | (calls[0] if calls else {})]
    keys = [key for key in _REASONING if message.get(key)]
    thoughts = [dict.fromkeys(keys, piece) for piece in text_pieces(message[keys[0]], style)] if keys else []
    texts, refusals = (
        [{key: piece} for piece in text_pieces(message[key], style)] if message.get(key) else []
        for key in _TEXTS
    )
    if style.reasoning_with_text:
        texts[0] = thoughts.pop() | texts[0]
    if style.late_reasoning:
        texts.insert(1, thoughts.pop())
    said = [*texts, *refusals, *({key: message[key]} for key in ("annotations", "audio") if message.get(key))]
    if legacy := message.get("function_call"):
        pieces = [{"arguments": piece} for piece in argument_pieces(legacy["arguments"], style)]
        calls = [{"function_call": step} for step in (legacy | {"arguments": ""}, *pieces)]
    deltas = [*thoughts, *calls, *said] if style.text_after_calls else [*thoughts, *said, *calls]
    if style.early_call:
        place = len(thoughts) + len(said)
        deltas[place - 1 : place + 1] = [deltas[place - 1] | deltas[place]]
    opening: Object = {"role": "assistant"}
    if style.sparse_fields:
        return [opening | (deltas[0] if deltas else {}), *deltas[1:]]
    opening |= {"content": "" if texts else None, "refusal": "" if refusals else None}
    if deltas and "tool_calls" in deltas[0]:
        return [opening | deltas[0], *deltas[1:]]
    return [opening, *deltas]


def _call_deltas(calls: list[Object], style: StreamStyle) -> list[Object]:
    runs = []
    for position, call in enumerate(calls):
        index = 0 if style.one_call_index else position + style.calls_from_one
        place = {} if style.no_call_index else {"index": index}
        runs.append([place | fragment for fragment in _fragments(call, style)])
    fragments = in_turns(runs) if style.interleave_calls else list(chain(*runs))
    if fragments and (style.calls_together or style.one_chunk):
        return [{"tool_calls": fragments}]
    return [{"tool_calls": [fragment]} for fragment in fragments]


def _fragments(call: Object, style: StreamStyle) -> list[Object]:
    is_unnumbered = style.one_call_index or style.no_call_index
    if style.whole_calls or style.calls_together or style.one_chunk or is_unnumbered:
        return [call]
    kind = call.get("type", "function")
    key = "input" if kind == "custom" else "arguments"
    name, head = call[kind]["name"], without(call, kind)
    pieces = argument_pieces(call[kind][key], style)
    if style.repeated_name:
        return [head | {kind: {"name": name, key: piece}} for piece in ("", *pieces)]
    opening = [head | {kind: {"name": name, key: ""}}]
    if style.late_name:
        opening = [head | {kind: {key: ""}}, {kind: {"name": name}}]
    if style.blank_name:
        return [*opening, *({"id": "", "type": kind, kind: {"name": "", key: piece}} for piece in pieces)]
    if style.changing_call_ids:
        return [*opening, *({"id": f"call_piece{n}", kind: {key: piece}} for n, piece in enumerate(pieces))]
    if style.null_fields:
        return [*opening, *({"id": None, "type": kind, kind: {"name": None, key: piece}} for piece in pieces)]
    return [*opening, *({kind: {key: piece}} for piece in pieces)]

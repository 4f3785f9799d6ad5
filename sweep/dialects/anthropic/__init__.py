"""Anthropic Messages."""

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sweep.conversation import Json
from sweep.dialects.anthropic.places import PLACES
from sweep.dialects.envelopes import padded, protobuf_field
from sweep.dialects.errors import Errors
from sweep.dialects.record import LISTED_AT_TEXT, Dialect, Endpoint, Marks, ModelListing, Reader
from sweep.dialects.spellings import Spellings
from sweep.dialects.traits import Traits

if TYPE_CHECKING:
    from sweep.dialects.writing import Writer


def _reader() -> Reader:
    from sweep.dialects.anthropic.read_reply import read_reply
    from sweep.dialects.anthropic.read_request import read_request
    from sweep.dialects.anthropic.read_stream import read_stream

    return Reader(read_request, read_reply, read_stream)


def _writer() -> "Writer":
    from sweep.dialects.anthropic.writer import AnthropicWriter

    return AnthropicWriter()


def _sign(words: str) -> str:
    header = b"\x08\x0b\x18\x02" + protobuf_field(5, padded(words, 64))
    contents = (header, bytes(12), bytes(12), bytes(48))
    body = b"".join(protobuf_field(number, content) for number, content in enumerate(contents, 1))
    return base64.b64encode(protobuf_field(2, body) + b"\x18\x01").decode()


def _model(name: str) -> Json:
    return {
        "id": name,
        "type": "model",
        "display_name": name,
        "created_at": LISTED_AT_TEXT,
        "lifecycle": "active",
    }


def _models(names: Sequence[str]) -> Json:
    ends = {"has_more": False, "first_id": names[0], "last_id": names[-1]} if names else {}
    return {"data": [_model(name) for name in names], **ends}


DIALECT = Dialect(
    name="anthropic",
    title="Anthropic",
    vendor="Anthropic",
    default_model="claude-sonnet-4-6",
    endpoint=Endpoint(
        "/v1/messages",
        r"(/messages|:(streamR|r)awPredict)/?$",
        model_pattern=r"/models/([^/:?%]+)",  # on Vertex
        key_header="x-api-key",
        key_scheme="",
        required_headers={"anthropic-version": "2023-06-01"},
        feature_headers=("anthropic-version", "anthropic-beta"),
        count_path="/v1/messages/count_tokens",
        count_key="input_tokens",
    ),
    marks=Marks(
        request_keys={"messages": 20},
        reply_keys={"content": 20},
        stream=r'"type"\s*:\s*"(message_(start|delta|stop)|content_block_\w+)"',
        closing_event=r'"type"\s*:\s*"message_stop"',
        is_error=lambda body: type(body["error"]) is dict and body.get("type") == "error",
    ),
    errors=Errors(
        overflow="prompt is too long: 213462 tokens > 200000 maximum",
        overflow_words="prompt is too long",
        kind_key="type",
        kinds={
            400: ("invalid_request_error",),
            401: ("authentication_error",),
            402: ("billing_error",),
            403: ("permission_error",),
            404: ("not_found_error",),
            413: ("request_too_large", "invalid_request_error"),
            429: ("rate_limit_error",),
            500: ("api_error", "overloaded_error", "timeout_error"),
        },
        event_name="error",
        odd_endings=("framed-error",),
    ),
    places=PLACES,
    spellings=Spellings(
        reasoning=("think",),
        prose=("text", "content", "thinking", "system"),
        signatures=("signature",),
        stop=("stopreason$",),
        stop_words={
            "end": ("end_turn", "stop_sequence"),
            "tool": ("tool_use",),
            "length": ("max_tokens", "model_context_window_exceeded"),
            "filter": ("refusal",),
        },
        reasoning_controls=({"output_config": {"effort": "low"}}, {"thinking": {"type": "disabled"}}),
        same_keys=(("/outputconfig/format/schema", "/outputformat/schema"),),
        error_flag=("/iserror$", True),
    ),
    traits=Traits(
        stream_reading="closed-blocks",
        calls_end_a_turn=True,  # vercel/ai pull 16312; stacklok/mecatl issue 1465
        refusal_is_a_stop=True,
        signs_citations=True,
        cites_documents=True,
        cache_lifetimes=("1h",),
        filename_is_title=True,
        media_types=("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf", "text/plain"),
        tool_name=r"[a-zA-Z0-9_-]{1,128}",
        parallel_switch_needs_tools=True,
        requires_max_tokens=True,
        sampling_defaults=("temperature", "top_p", "frequency_penalty", "presence_penalty"),
        service_tiers=("auto", "standard"),
        closes_output_schema=True,
        effort_levels=("low", "medium", "high", "xhigh", "max"),
        default_reasoning_mode="off",
        shows_reasoning_unasked=True,
        effort_is_apart_from_reasoning=True,
        reasoning_needs_budget=True,
        display_needs_reasoning=True,
        signs_reasoning_text=True,
        signature_extension="thinking_blocks",
    ),
    sign=_sign,
    model_listing=ModelListing(
        _model,
        _models,
        lambda _, headers: "anthropic-version" in headers,
        ("id", "type", "display_name", "created_at"),
    ),
    side_routes={"/count_tokens": lambda _: {"input_tokens": 11}},
    sdks={"Python": "anthropic", "Node": "@anthropic-ai/sdk"},
    load_reader=_reader,
    load_writer=_writer,
)

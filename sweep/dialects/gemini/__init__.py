"""Gemini generateContent."""

import base64
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sweep.conversation import Json
from sweep.dialects.envelopes import padded, protobuf_field
from sweep.dialects.errors import Errors
from sweep.dialects.gemini.caching import CONTENT_CACHE
from sweep.dialects.gemini.places import PLACES
from sweep.dialects.record import Dialect, Endpoint, Marks, ModelListing, Reader
from sweep.dialects.spellings import Spellings
from sweep.dialects.traits import Traits

if TYPE_CHECKING:
    from sweep.dialects.writing import Writer


def _reader() -> Reader:
    from sweep.dialects.gemini.read_reply import read_reply
    from sweep.dialects.gemini.read_request import read_request
    from sweep.dialects.gemini.read_stream import read_stream

    return Reader(read_request, read_reply, read_stream)


def _writer() -> "Writer":
    from sweep.dialects.gemini.writer import GeminiWriter

    return GeminiWriter()


def _sign(words: str) -> str:
    message = protobuf_field(2, protobuf_field(1, b"\x01\x0c\x39\xd6\xc7" + padded(words, 48)))
    return base64.b64encode(message).decode()


USUAL_SIGNATURE = _sign("of every answer")
"""What a model that signs unasked puts on an answer whose script has no signature."""


def _model(name: str) -> Json:
    return {
        "name": f"models/{name}",
        "displayName": name,
        "inputTokenLimit": 1048576,
        "outputTokenLimit": 65536,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
    }


def _is_meant(path: str, headers: Mapping[str, str]) -> bool:
    bare, _, query = path.partition("?")
    return "/v1beta" in bare or DIALECT.endpoint.key_header in headers or "key=" in query


DIALECT = Dialect(
    name="gemini",
    title="Gemini",
    vendor="Google",
    default_model="gemini-2.5-flash",
    endpoint=Endpoint(
        "/v1beta/models/{model}:{action}",
        r"(:|%3[aA])(streamG|g)enerateContent$",
        actions=("generateContent", "streamGenerateContent?alt=sse"),
        model_pattern=r"/models/([^/:?%]+)",
        framing_query="alt=sse",
        key_header="x-goog-api-key",
        key_scheme="",
        key_parameter="key",
        models_path="/v1beta/models",
        count_path="/v1beta/models/{model}:countTokens",
        count_key="totalTokens",
    ),
    marks=Marks(
        request_keys={"contents": 30},
        reply_keys={"candidates": 40, "promptFeedback": 40},
        stream=r'"(candidates|promptFeedback)"\s*:',
        is_error=lambda body: type(body["error"]) is dict and "status" in body["error"],
    ),
    errors=Errors(
        overflow="The input token count (1213462) exceeds the maximum number of tokens allowed (1048576).",
        overflow_words="exceeds the maximum number of tokens",
        suspended_key="Permission denied: Consumer 'api_key:{key}' has been suspended.",
        odd_endings=("unframed-error",),
        kind_key="status",
        kinds={
            400: ("INVALID_ARGUMENT", "FAILED_PRECONDITION", "OUT_OF_RANGE"),
            401: ("UNAUTHENTICATED",),
            403: ("PERMISSION_DENIED",),
            404: ("NOT_FOUND",),
            429: ("RESOURCE_EXHAUSTED",),
            500: ("INTERNAL", "UNAVAILABLE", "UNKNOWN", "DEADLINE_EXCEEDED"),
        },
    ),
    places=PLACES,
    spellings=Spellings(
        reasoning=("thought=true",),
        system=("/systeminstruction",),
        prose=("text",),
        signatures=("signature",),
        stop=("finishreason$", "blockreason$"),
        stop_words={
            "end": ("stop",),
            "length": ("max_tokens",),
            "filter": ("safety", "recitation", "prohibited_content", "blocklist", "spii"),
        },
        reasoning_controls=(
            {"generationConfig": {"thinkingConfig": {"thinkingBudget": 1024}}},
            {"generationConfig": {"thinkingConfig": {"thinkingLevel": "low"}}},
        ),
        same_keys=(("/responsejsonschema", "/responseschema"),),
        error_flag=("/response/error",),
    ),
    traits=Traits(
        names_stop_for_calls=False,
        stream_reading="parts",
        explains_endings=True,
        image_details=("low", "medium", "high", "ultra_high"),
        url_type_is_optional=True,
        tool_name=r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}",
        links_by_order=True,
        omits_call_ids=True,
        result_media_after_text=True,
        named_tools_only_allow=True,
        orders_properties=True,
        sampling_defaults=("temperature", "frequency_penalty", "presence_penalty"),
        service_tiers=("auto", "standard", "flex", "priority"),
        effort_levels=("minimal", "low", "medium", "high", "xhigh"),
        default_reasoning_mode="adaptive",
        reasons_unasked=True,
        signs_calls=True,
        signature_is_bytes=True,
        signature_extension="extra_content",
    ),
    sign=_sign,
    model_listing=ModelListing(_model, lambda names: {"models": [*map(_model, names)]}, _is_meant, ("name",)),
    side_routes={":countTokens": lambda _: {"totalTokens": 11}},
    content_cache=CONTENT_CACHE,
    load_reader=_reader,
    load_writer=_writer,
)

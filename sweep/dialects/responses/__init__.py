"""OpenAI Responses."""

import base64
from typing import TYPE_CHECKING

from sweep.dialects import openai_shared as shared
from sweep.dialects.envelopes import padded
from sweep.dialects.record import Dialect, Marks, Reader
from sweep.dialects.responses.places import PLACES
from sweep.dialects.spellings import Spellings

if TYPE_CHECKING:
    from sweep.dialects.writing import Writer

_AES_BLOCK = 16


def _reader() -> Reader:
    from sweep.dialects.responses.read_reply import read_reply
    from sweep.dialects.responses.read_request import read_request
    from sweep.dialects.responses.read_stream import read_stream

    return Reader(read_request, read_reply, read_stream)


def _writer() -> "Writer":
    from sweep.dialects.responses.writer import ResponsesWriter

    return ResponsesWriter()


def _sign(words: str) -> str:
    """A Fernet token: version, time, IV, ciphertext, HMAC. Gateways check it for whole blocks."""
    text = padded(words, 32)
    blocks = text + b"." * (-len(text) % _AES_BLOCK)
    token = b"\x80" + (1767225600).to_bytes(8) + bytes(16) + blocks + bytes(32)
    return base64.urlsafe_b64encode(token).decode()


DIALECT = Dialect(
    name="openai-responses",
    title="Responses",
    vendor="OpenAI",
    default_model="gpt-5.1",
    endpoint=shared.endpoint("/responses")._replace(
        count_path="/v1/responses/input_tokens", count_key="input_tokens"
    ),
    marks=Marks(
        request_keys={"input": 10, "instructions": 10, "previous_response_id": 10},
        reply_keys={"output": 30},
        stream=r'"type"\s*:\s*"response\.',
        brings_text=lambda event: str(event.get("type")).endswith("_text.delta") and bool(event.get("delta")),
    ),
    errors=shared.ERRORS._replace(
        odd_endings=("nested-error",),
        overflow="Your input exceeds the context window of this model.",
        overflow_words="exceeds the context window",
    ),
    places=PLACES,
    spellings=Spellings(
        reasoning=("reasoning",),
        system=("/instructions",),
        prose=("text", "delta", "instructions"),
        signatures=("encryptedcontent",),
        stop=("incompletedetails/reason$",),
        stop_words={"end": ("completed",), "length": ("max_output_tokens",), "filter": ("content_filter",)},
        reasoning_controls=({"reasoning": {"effort": "low"}},),
    ),
    traits=shared.TRAITS._replace(
        tool_name=r"[a-zA-Z0-9_-]{1,128}",
        model_tool_name=shared.TOOL_NAME,
        stores_unasked=True,
        strict_unasked=True,
        names_stop_for_calls=False,
        stream_reading="done-items",
    ),
    sign=_sign,
    model_listing=shared.MODEL_LISTING,
    side_routes={"/input_tokens": lambda _: {"object": "response.input_tokens", "input_tokens": 11}},
    sdks=shared.SDKS,
    load_reader=_reader,
    load_writer=_writer,
)

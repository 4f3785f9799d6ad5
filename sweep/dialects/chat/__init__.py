"""OpenAI Chat Completions."""

from typing import TYPE_CHECKING

from sweep.dialects import openai_shared as shared
from sweep.dialects.chat.places import PLACES
from sweep.dialects.record import Dialect, Marks, Reader
from sweep.dialects.spellings import Spellings

if TYPE_CHECKING:
    from sweep.dialects.writing import Writer


def _reader() -> Reader:
    from sweep.dialects.chat.read_reply import read_reply
    from sweep.dialects.chat.read_request import read_request
    from sweep.dialects.chat.read_stream import read_stream

    return Reader(read_request, read_reply, read_stream)


def _writer() -> "Writer":
    from sweep.dialects.chat.writer import ChatWriter

    return ChatWriter()


DIALECT = Dialect(
    name="openai-chat",
    title="Chat",
    vendor="OpenAI",
    default_model="gpt-5.1",
    endpoint=shared.endpoint("/chat/completions"),
    marks=Marks(
        request_keys={"messages": 20},
        reply_keys={"choices": 50},
        stream=r'"choices"\s*:',
        closing_event=r"(?m)^data: ?\[DONE\]",
    ),
    errors=shared.ERRORS._replace(
        odd_endings=("error-chunk", "bare-error-chunk", "error-then-done", "no-finish", "no-choices")
    ),
    places=PLACES,
    spellings=Spellings(
        reasoning=("reasoning",),
        system=("role=(system|developer) ",),
        prose=("content", "refusal", "reasoning", "reasoningcontent"),
        stop=("finishreason$",),
        stop_words={
            "end": ("stop",),
            "tool": ("tool_calls",),
            "length": ("length",),
            "filter": ("content_filter",),
        },
        reasoning_controls=({"reasoning_effort": "low"},),
        same_keys=(
            ("/maxtokens", "/maxcompletiontokens"),
            ("/user", "/safetyidentifier"),
            ("/reasoningeffort", "/reasoning/effort"),
        ),
    ),
    traits=shared.TRAITS._replace(one_text_field=True, usage_after_finish=True, most_stop_sequences=4),
    model_listing=shared.MODEL_LISTING,
    sdks=shared.SDKS,
    load_reader=_reader,
    load_writer=_writer,
)

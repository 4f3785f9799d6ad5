"""Ollama /api/chat."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sweep.conversation import Json
from sweep.dialects.ollama.places import PLACES
from sweep.dialects.record import LISTED_AT_TEXT, Dialect, Endpoint, Framing, Marks, ModelListing, Reader
from sweep.dialects.spellings import Spellings
from sweep.dialects.traits import Traits

if TYPE_CHECKING:
    from sweep.dialects.writing import Writer


def _reader() -> Reader:
    from sweep.dialects.ollama.reader import read_reply, read_request, read_stream

    return Reader(read_request, read_reply, read_stream)


def _writer() -> "Writer":
    from sweep.dialects.ollama.writer import OllamaWriter

    return OllamaWriter()


_DETAILS = {"format": "gguf", "family": "qwen3", "parameter_size": "8B", "quantization_level": "Q4_K_M"}


def _tags(names: Sequence[str]) -> Json:
    facts = {"modified_at": LISTED_AT_TEXT, "size": 1, "digest": "0" * 64, "details": _DETAILS}
    return {"models": [{"name": name, "model": name, **facts} for name in names]}


def _show(_: Sequence[str]) -> Json:
    capabilities = ["completion", "tools", "vision", "thinking"]
    return {"template": "{{ .Tools }}", "details": _DETAILS, "model_info": {}, "capabilities": capabilities}


DIALECT = Dialect(
    name="ollama",
    title="Ollama",
    vendor="Ollama",
    default_model="qwen3",
    endpoint=Endpoint(
        "/api/chat",
        r"/api/chat/?$",
        streams_unasked=True,
        framing=Framing.LINES,
        needs_json_type=False,
        models_path="/api/tags",
    ),
    marks=Marks(
        request_keys={"messages": 20},
        reply_keys={"done": 10, "message": 10},
        stream=r'"done"\s*:',
        is_error=lambda body: type(body["error"]) is not dict,
        yields_ties=True,
    ),
    places=PLACES,
    spellings=Spellings(
        reasoning=("think",),
        prose=("content", "thinking"),
        stop=("donereason$",),
        stop_words={"end": ("stop",), "length": ("length",)},
        reasoning_controls=({"think": True},),
    ),
    traits=Traits(
        names_stop_for_calls=False,
        issues_call_ids=True,
        one_text_field=True,
        media_after_text=True,
        links_by_order=True,
        results_need_name=True,
        result_media_after_text=True,
        sampling_defaults=("frequency_penalty", "presence_penalty"),
        effort_levels=("low", "medium", "high"),
        reasons_unasked=True,
        shows_reasoning_unasked=True,
    ),
    model_listing=ModelListing(
        lambda name: _show([name]), _tags, lambda path, _: "/api/tags" in path, ("name",)
    ),
    side_routes={"/api/tags": _tags, "/api/show": _show, "/api/version": lambda _: {"version": "0.12.0"}},
    load_reader=_reader,
    load_writer=_writer,
)

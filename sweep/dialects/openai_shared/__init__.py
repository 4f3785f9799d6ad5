"""What Chat Completions and Responses have in common."""

from collections.abc import Sequence

from sweep.conversation import Json
from sweep.dialects.errors import Errors
from sweep.dialects.places import Field, Fields, ModelLimit, verbatim
from sweep.dialects.record import LISTED_AT, Endpoint, ModelListing
from sweep.dialects.shapes import Between, one_of
from sweep.dialects.traits import Traits

FIELDS = Fields(
    Field("temperature", Between(float, 0, 2)),
    Field("top_p", Between(float, 0, 1)),
    Field("top_logprobs", Between(int, 0, 20)),
    Field("prompt_cache_key", str),
    Field("prompt_cache_retention", one_of("in_memory in-memory 24h")),
    Field("parallel_tool_calls", bool),
    Field("stream", bool),
    Field("store", bool),
    Field("metadata", dict),
    Field("service_tier", one_of("auto default flex scale priority fast ultrafast")),
    *verbatim("moderation prompt_cache_options"),
)
MODEL_LIMITS = {
    "cache": ModelLimit(r"^(?!.*gpt-(5\.([6-9]|\d\d)|[6-9]))", "only gpt-5.6 and later; none in a bare pair"),
    **dict.fromkeys(
        ("controls.reasoning_effort", "controls.reasoning_mode"),
        ModelLimit(r"gpt-[34]", "not for GPT-4 and earlier"),
    ),
}
TOOL_NAME = r"[a-zA-Z0-9_-]{1,64}"
TRAITS = Traits(
    cache_lifetimes=("30m", "12h"),
    requires_filename=True,
    tool_name=TOOL_NAME,
    arguments_are_text=True,
    sampling_defaults=("temperature", "top_p", "frequency_penalty", "presence_penalty"),
    names_output_format=True,
    only_effort_starts_reasoning=True,
)
ERRORS = Errors(
    overflow="This model's maximum context length is 272000 tokens. Your messages resulted in 301462 tokens.",
    overflow_words="maximum context length",
    codes={"overflow": "context_length_exceeded", "quota": "insufficient_quota"},
)
SDKS = {"Python": "openai", "Node": "openai"}


def endpoint(ending: str) -> Endpoint:
    """`api-key` is Azure's header."""
    return Endpoint(
        f"/v1{ending}", f"{ending}/?$", other_key_headers=("api-key",), feature_headers=("openai-beta",)
    )


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": LISTED_AT, "owned_by": "system"}


def _models(names: Sequence[str]) -> Json:
    return {"data": [_model(name) for name in names], "object": "list"}


MODEL_LISTING = ModelListing(_model, _models, required=("id", "object", "created", "owned_by"))

"""The ways in which dialects differ beyond their places. A dialect states those that are not the default."""

from typing import Literal, NamedTuple

EFFORT_LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max")

StreamReading = Literal["closed-blocks", "done-items", "parts", "deltas"]


class Traits(NamedTuple):
    # Messages
    one_text_field: bool = False
    """A message has one field for each kind of content, and so no order among the kinds."""
    media_after_text: bool = False
    """A message's files have no position among its text."""
    calls_end_a_turn: bool = False
    """Its models may refuse a history in which anything follows a call within the assistant's turn."""
    refusal_is_a_stop: bool = False
    """A refusal is ordinary text under a stop reason, and cannot be marked in a request."""
    names_stop_for_calls: bool = True
    """Its word for an ending with calls is not that for a plain one."""
    stream_reading: StreamReading = "deltas"
    """What its agents keep of a stream."""
    explains_endings: bool = False
    """A reply may bring a message about its ending, beside its content."""
    signs_citations: bool = False
    """So it can hold no citation that another vendor made."""
    cites_documents: bool = False
    """A citation may quote a passage of a document in the request."""
    usage_after_finish: bool = False
    """A stream may bring its usage in an event of its own, after the finish."""
    cache_lifetimes: tuple[str, ...] | None = None
    """Beside the default one. None is any."""

    # Files
    image_details: tuple[str, ...] = ("low", "high", "original")
    url_type_is_optional: bool = False
    """A file at a URL need not say what kind of file it is."""
    requires_filename: bool = False
    filename_is_title: bool = False
    """It is shown to the model."""
    names_documents: bool = False
    """Every document must have a name, which may be made up, or be its title."""
    media_types: tuple[str, ...] | None = None
    """None is any."""
    own_url_scheme: str = ""
    """Of the files that its vendor stores, and no other can fetch."""

    # Tools
    tool_name: str = ""
    """The pattern of the names that the contract allows."""
    model_tool_name: str = ""
    """The same for the vendor's models, where they take fewer."""
    arguments_are_text: bool = False
    links_by_order: bool = False
    """Name and order tie a result to its call where there are no ids."""
    issues_call_ids: bool = False
    """The server gives each call an id, though a request need not hold one."""
    omits_call_ids: bool = False
    """It has a place for them, which its models leave empty."""
    results_need_name: bool = False
    result_media_after_text: bool = False
    named_tools_only_allow: bool = False
    """Names in a tool choice are a list of allowed tools, even if there is one."""
    can_bar_calls: bool = True
    """A tool choice can say that none may be called."""
    parallel_switch_needs_tools: bool = False
    orders_properties: bool = False
    """Its schemas have `propertyOrdering`."""

    # Controls
    requires_max_tokens: bool = False
    sampling_defaults: tuple[str, ...] = ()
    """The sampling controls whose default is the usual one."""
    most_stop_sequences: int | None = None
    service_tiers: tuple[str, ...] | None = None
    """None is any."""
    default_service_tier: str = "auto"
    strict_unasked: bool = False
    """A function that does not say otherwise is made strict."""
    stores_unasked: bool = False
    names_output_format: bool = False
    """An output schema has a name, and can be left unenforced."""
    closes_output_schema: bool = False
    """Its objects must forbid further properties."""

    # Reasoning
    effort_levels: tuple[str, ...] = EFFORT_LEVELS
    default_reasoning_mode: str = ""
    """Where it is the same for all models."""
    reasons_unasked: bool = False
    shows_reasoning_unasked: bool = False
    only_effort_starts_reasoning: bool = False
    effort_is_apart_from_reasoning: bool = False
    """A level steers an answer that has no reasoning too, and does not turn reasoning on."""
    reasoning_needs_budget: bool = False
    display_needs_reasoning: bool = False
    signs_reasoning_text: bool = False
    """A signature is checked against the text of its own block."""
    signs_calls: bool = False
    """The signature of a turn stands on its first call, and not on its reasoning."""
    signature_is_bytes: bool = False
    """So base64 spells one signature in several ways."""
    signature_extension: str = ""
    """The key under which a dialect with no place for signatures carries this vendor's.

    Dialects with the same key serve the same models, which read each other's signatures.
    """

"""Stored calls as the route's real backend would have met them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sweep.backends.registry import backend_named
from sweep.backends.rules import Rules, rules_for_call, rules_of
from sweep.conversation import Event, Reasoning, Text, ToolCall
from sweep.families.reading import body_of, request_of
from sweep.oracle.backend_rules import DISPUTED, REFUSES, Excuse, excuses
from sweep.oracle.fact_matching import Contents
from sweep.store.records import Call, Terms

_VAGUE_WORDS = frozenset({"controls", "media", "text", "tool", "hosted", "content", "messages"})
_ALSO_CALLED = {"document": "file", "output_format": "structured output"}
_CHOICES = re.compile(r"expected (tags:|one of) \(?('[^']*'(, | or )?)+")
"""A validator's list of what it would have taken, which names nothing that it refused."""


def rules_at(call: Call, terms: Terms) -> Rules:
    return rules_for_call(terms.backend, call.dialect, terms.model, call.path)


def contents_of(call: Call) -> Contents:
    return Contents.of(call.dialect, body_of(call))


def why_refusal_is_right(client: Call, said: str, terms: Terms) -> str:
    """The gateway names a thing that the backend refuses or ignores, or the model that refuses it.

    Where that is disputed, any refusal may be right.
    """
    if not terms.backend:
        return ""
    contents, backend = contents_of(client), backend_named(terms.backend)
    said = _CHOICES.sub("", said.lower().replace("_", ""))
    twins = (each for each in map(backend_named, backend.also) if each.dialect == client.dialect)
    for each in (backend, *twins):
        rules = rules_of(each, terms.model).given(contents.request)
        for excuse in (*excuses(rules, contents), *_refused_extensions(client, rules, contents)):
            names_the_model = excuse.rule == REFUSES and rules.model.lower().replace("_", "") in said
            if excuse.rule == DISPUTED or names_the_model or _is_named(excuse, said):
                return excuse.why
    return ""


def _refused_extensions(client: Call, rules: Rules, contents: Contents) -> Iterator[Excuse]:
    """Controls in another server's spelling, which a translation could have respelled and a relay cannot."""
    for fact in rules.refuses if client.dialect == rules.dialect.name else ():
        controls = (item for item in contents.unknown(fact) if item.field.startswith("controls."))
        yield from (Excuse(item._replace(at=item.at[:1]), REFUSES, fact) for item in controls)


def _is_named(excuse: Excuse, said: str) -> bool:
    item = excuse.item
    words = {*item.field.replace("late_", "").split("."), *(s for s in item.at[-1:] if type(s) is str)}
    words |= set(excuse.fact.layouts)
    words |= {_ALSO_CALLED[word] for word in words & _ALSO_CALLED.keys()}
    words |= {f"{mark}{item.value}{mark}" for mark in "'\"" if excuse.fact.values}
    names = (word.lower().replace("_", "") for word in words - _VAGUE_WORDS if word)
    # A name as short as `n` stands inside any sentence.
    return any(name in said if len(name) > 2 else name in re.findall(r"\w+", said) for name in names)


def own_turns(client: Call, owners: Mapping[str, str]) -> list[str]:
    """The features that are the assistant's earlier reasoning, calls and the text among them.

    An agent must send those back.
    """
    events = request_of(client).events
    paths = [
        f"events[{index}]"
        for index, event in enumerate(events)
        if isinstance(event, Reasoning | ToolCall) or _is_beside_a_call(events, index)
    ]
    return sorted({owners[key] for path in paths for key in (path, f"{path}.signature") if key in owners})


def _is_beside_a_call(events: Sequence[Event], index: int) -> bool:
    event, around = events[index], events[max(index - 1, 0) : index + 2]
    is_own_text = isinstance(event, Text) and event.author == "assistant"
    return is_own_text and any(isinstance(each, ToolCall) for each in around)

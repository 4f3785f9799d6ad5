"""The request probes against the vendors' types, and each feature against the loss of what it owns."""

import copy
import json
import re

import ollama
import pytest
from google import genai

from sweep.conversation import Setting
from sweep.dialects import DIALECTS, RECORDED_DIALECTS
from sweep.families.reading import record_of
from sweep.oracle.judge import compare_requests
from sweep.plan.files import MOCK
from tests.plan.probing import probes_of, shares_a_probe, space_of
from tests.plan.unprobed_requests import BETA_REASONS, REASONS
from tests.surface import gaps, unexplained
from tests.writers.vendors import BETA_REQUEST_TYPES, REQUEST_TYPES, GeminiRequest

TYPES = REQUEST_TYPES | {"gemini": GeminiRequest, "ollama": ollama._types.ChatRequest}


@pytest.mark.parametrize("dialect", REASONS)
def test_every_field_variant_and_value_is_probed_or_has_a_reason(dialect):
    probes = probes_of(space_of("request", dialect), dialect)
    bodies = [
        json.loads(each.body) for each in probes if not any(n.startswith("beta.") for n in each.features)
    ]
    found = gaps(TYPES[dialect], bodies, whole=(genai.types.Schema, ollama.Image))
    assert unexplained(found, REASONS[dialect]) == ([], [])


@pytest.mark.parametrize("dialect", BETA_REQUEST_TYPES)
def test_what_only_the_beta_types_have_is_probed_or_has_a_reason(dialect):
    bodies = [json.loads(each.body) for each in probes_of(space_of("request", dialect), dialect)]
    found = set(gaps(BETA_REQUEST_TYPES[dialect], bodies)) - set(gaps(TYPES[dialect], bodies))
    assert unexplained(sorted(found), BETA_REASONS[dialect]) == ([], [])


def test_a_gap_is_noticed():
    body = {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": "?"}], "speed": "fast"}
    found = gaps(TYPES["anthropic"], [body])
    assert {"tools", "speed=standard", "messages<assistant>", "messages<user>.content:list"} <= {*found}
    assert not {"speed", "speed=fast", "messages<user>.content:string"} & {*found}


PLACED_BY_BACKENDS = {"extension.top_k", "extension.min_p", "extension.repetition_penalty"}
"""The bare dialect has no place for these. tests/backends and tests/sweeps show them to fail."""


def without(request, path):
    """A copy in which what stands at a neutral path is gone or changed, or None if nothing stands there."""
    request = copy.deepcopy(request)
    if path.startswith("controls."):
        name = path.split(".")[1]
        if name not in request.controls:
            return None
        value = request.controls.pop(name).value
        mode = "on" if value == "off" else "off"
        other = {"tool_choice": {"mode": "none"}, "reasoning_mode": mode, "verbosity": "low", "n": 3}
        other |= {"service_tier": "scale", "temperature": 0.5, "reasoning_display": "other"}
        if type(value) is bool or name in other:
            request.controls[name] = Setting(other.get(name, not value))
        if (name, value) == ("store", True):
            request.controls[name] = Setting("other")
        return request
    if path == "tools":
        request.tools.clear()
        return request
    if not (place := re.fullmatch(r"(events|tools)\[(\d+)\]\.?(.*)", path)):
        return None
    items, index, attribute = getattr(request, place[1]), int(place[2]), place[3]
    item = items[index]
    if not attribute:
        del items[index]
    elif attribute in item.traits:
        del item.traits[attribute]
    elif attribute.startswith("parts"):
        item.parts.clear()
    else:
        changed = {"is_error": False, "arguments": {"a": 1}, "schema": {"type": "object", "title": "Other"}}
        setattr(item, attribute, changed.get(attribute, "other"))
    return request


@pytest.mark.parametrize("dialect", RECORDED_DIALECTS)
def test_each_feature_fails_when_what_it_owns_is_lost(dialect):
    """Features that are always sent alone are damaged on the wire, in test_ownership.py."""
    space, cleared = space_of("request", dialect), []
    for feature in (name for name in space.features if shares_a_probe(space, name)):
        probe = space.probe(space.alone(feature), "m")
        source = DIALECTS[dialect].reader.request(json.loads(probe.body))
        targets = (without(source, path) for path, owner in probe.owners.items() if owner == feature)
        losses = (
            loss
            for each in targets
            if each
            for loss in compare_requests(source, each, dialect, dialect).losses
        )
        if not any(record_of(loss, probe.owners).owner == feature for loss in losses):
            cleared.append(feature)
    assert set(cleared) <= PLACED_BY_BACKENDS


@pytest.mark.parametrize("dialect", RECORDED_DIALECTS)
def test_each_event_and_tool_that_is_read_back_has_an_owner(dialect):
    for probe in probes_of(space_of("request", dialect), dialect):
        request = DIALECTS[dialect].reader.request(json.loads(probe.body))
        read = {f"{name}[{n}]" for name in ("events", "tools") for n in range(len(getattr(request, name)))}
        assert read == {path for path in probe.owners if re.fullmatch(r"\w+\[\d+\]", path)}, probe.id


@pytest.mark.parametrize("dialect", RECORDED_DIALECTS)
def test_no_url_leads_anywhere_but_to_the_mock(dialect):
    bodies = b" ".join(probe.body for probe in probes_of(space_of("request", dialect), dialect)).decode()
    assert set(re.findall(r"\w+://[^/\"]*", bodies)) <= {MOCK}

"""Every feature can pass and can fail, and its damage is charged to it."""

import base64
import json

import pytest

from sweep.dialects import DIALECTS, RECORDED_DIALECTS, WIRE_DIALECTS
from sweep.families import load_catalog
from sweep.families.reading import owner_of, record_of
from sweep.oracle.judge import compare_replies, compare_requests
from sweep.plan.probe import TOKEN
from tests.plan.probing import is_off_type, judged_payload, plain_reply, probes_of, shares_a_probe, space_of

each_dialect = pytest.mark.parametrize("dialect", WIRE_DIALECTS)
each_client = pytest.mark.parametrize("dialect", RECORDED_DIALECTS)
each_family = pytest.mark.parametrize(
    ("family", "dialect"),
    [("request", name) for name in RECORDED_DIALECTS]
    + [(family, name) for family in ("reply", "stream") for name in WIRE_DIALECTS],
)

# A feature is damaged by leaving it out. Where that is impossible or harmless, by an edit or a stand-in.
EDITS = {
    "messages": ("Lisbon", "Madrid"),
    "input.string": ("Lisbon", "Madrid"),
    "system.developer": ('"developer"', '"user"'),
    "max_tokens": ("7321", "4000"),
    "tools.description": ("Looks up", "Makes up"),
    "tools.input_schema.upper_case": ("INTEGER", "BOOLEAN"),
    "tool_result": ("19 degrees", "91 degrees"),
    "thinking.signature": ("Li4u", "LS0t"),
    "text": ("mild", "cold"),
    "paced": ("mild", "cold"),
    "thinking.with_text": ("mild", "cold"),
    "tool_use.interleaved": ("Porto", "Braga"),
    "tool_use.input.empty": ("get_time", "get_tide"),
    "usage": ("1234", "1200"),
    "usage.trailing_chunk": ("1234", "1200"),
    "thinking": ("sailor", "tailor"),
    "refusal": ("cannot", "can"),
}
STAND_INS = {
    "tool_choice.auto": {"tool_choice.none"},
    "thinking.disabled": {"thinking.adaptive", "thinking.enabled"},
    "stop_reason.end_turn": {"stop_reason.max_tokens"},
    "stop_reason.tool_use": {"tool_use", "stop_reason.max_tokens"},
}
BEYOND_THE_CONTRACT = {"extension.blank_arguments", "extension.chat_template_kwargs"}
FIRST_EDITS = {
    "tool_use.id": ("call_Hs4Jd9Wc2PxL", "call_other"),
    "tool_use.id.punctuation": ("functions.get_weather:0", "call_other"),
}


def read(family, dialect, payload):
    return getattr(DIALECTS[dialect].reader, family)(payload)


def judge(family, dialect, source, target):
    compare = compare_requests if family == "request" else compare_replies
    return compare(read(family, dialect, source), read(family, dialect, target), dialect, dialect)


def damaged(space, dialect, feature, payload):
    if feature not in EDITS | FIRST_EDITS:
        row = STAND_INS.get(feature) or space.without(space.alone(feature), feature)
        return judged_payload(space.probe(frozenset(row) & {*space.features}, "m"), dialect)
    edit = (*EDITS[feature], -1) if feature in EDITS else (*FIRST_EDITS[feature], 1)
    return (
        payload.replace(*edit) if isinstance(payload, str) else json.loads(json.dumps(payload).replace(*edit))
    )


@each_family
def test_every_probe_keeps_the_contract_and_a_copy_passes(family, dialect):
    for probe in probes_of(space_of(family, dialect), dialect):
        payload = judged_payload(probe, dialect)
        judgement = judge(family, dialect, payload, payload)
        assert judgement.findings == [], probe.id
        if BEYOND_THE_CONTRACT.intersection(probe.features):
            continue
        assert not read("request", dialect, json.loads(probe.body)).violations, probe.id
        if not is_off_type(probe):
            assert (read(family, dialect, payload).violations, judgement.unread) == ([], []), probe.id


@each_family
def test_damage_is_charged_to_the_feature_and_to_no_other(family, dialect):
    space, charged = space_of(family, dialect), {}
    for feature in (name for name in space.features if not shares_a_probe(space, name)):
        probe = space.probe(space.alone(feature), "m")
        if space.is_variation(feature) or feature.startswith(("envelope", "usage.opening")):
            continue  # test_answers.py has these
        payload = judged_payload(probe, dialect)
        losses = judge(family, dialect, payload, damaged(space, dialect, feature, payload)).losses
        charged[feature] = {
            owner_of(loss.path, probe.owners) for loss in losses if loss.outcome != "invented"
        }
        if feature == "tool_use":
            charged[feature].discard("tool_result")  # no result stays without its call
    assert {feature: owners for feature, owners in charged.items() if owners - {""} != {feature}} == {}


def test_a_lost_format_does_not_clear_its_strict_switch():
    dialect, feature = "openai-chat", "output_config.format.strict"
    space = space_of("request", dialect)
    probe, plain = (space.probe(row, "m") for row in (space.alone(feature), frozenset()))
    losses = judge("request", dialect, json.loads(probe.body), json.loads(plain.body)).losses
    findings = [record_of(loss, probe.owners) for loss in losses]
    assert any(feature in (finding.owner, *finding.hides) for finding in findings)


@each_dialect
def test_a_stream_reads_as_its_plain_reply(dialect):
    for probe in probes_of(space_of("stream", dialect), dialect):
        plain = read("reply", dialect, plain_reply(probe, dialect))
        streamed = read("stream", dialect, judged_payload(probe, dialect))
        if is_off_type(probe):
            continue
        assert compare_replies(plain, streamed, dialect, dialect).findings == [], probe.id


@each_dialect
def test_the_texts_of_a_request_are_marked_and_distinct(dialect):
    for probe in probes_of(space_of("request", dialect), dialect):
        request = read("request", dialect, json.loads(probe.body))
        events = [part for event in request.events for part in getattr(event, "parts", [event])]
        texts = [event.text for event in events if getattr(event, "text", "")]
        assert any(text.startswith(TOKEN) for text in texts)
        assert len(set(texts)) == len(texts) or "messages.repeated" in probe.features
        assert probe.body.count(b"cache_control") <= 4


@each_client
def test_a_malformed_probe_breaks_the_contract(dialect):
    for probe in probes_of(space_of("malformed", dialect), dialect):
        assert TOKEN.encode() in probe.body and probe.script.fault == "refuse-invalid"
        if probe.features == ("body.truncated",):
            with pytest.raises(json.JSONDecodeError):
                json.loads(probe.body)
        else:
            assert read("request", dialect, json.loads(probe.body)).violations, probe.id


@each_dialect
def test_each_canary_is_sent_by_one_probe(dialect):
    probes = probes_of(space_of("credential", dialect), dialect)
    canaries = [canary for probe in probes for canary in probe.canaries]
    assert len(set(canaries)) == len(canaries) > 3
    for probe in probes:
        sent = probe.body.decode() + " ".join(probe.headers.values())
        assert all("canary" in canary and canary in sent for canary in probe.canaries)


@pytest.mark.parametrize(
    ("family", "client", "backend", "feature", "has_place"),
    [
        ("request", "anthropic", "openai-chat", "top_k", False),
        ("request", "anthropic", "gemini", "top_k", True),
        ("request", "anthropic", "ollama", "thinking.history", True),
        ("request", "anthropic", "ollama", "thinking.signature", False),
        ("request", "gemini", "anthropic", "tool_use.parallel", True),
        ("reply", "ollama", "anthropic", "stop_reason.refusal", False),
        ("reply", "openai-chat", "anthropic", "thinking", False),
        ("reply", "gemini", "openai-chat", "refusal", True),
        ("reply", "openai-chat", "anthropic", "tool_use.text_after", False),
        ("request", "anthropic", "gemini", "redacted_thinking", False),
        ("request", "anthropic", "anthropic", "redacted_thinking", True),
        ("request", "anthropic", "openai-responses", "tools.name.long", False),
        ("request", "anthropic", "openai-chat", "thinking.adaptive", False),
        ("request", "openai-chat", "openai-responses", "top_logprobs", True),
        ("request", "openai-responses", "anthropic", "reasoning.summary", True),
        ("round-trip", "ollama", "anthropic", "tool_use.id", False),
    ],
)
def test_has_place(family, client, backend, feature, has_place):
    assert load_catalog().space(family, client, backend).has_place(feature) is has_place


@pytest.mark.parametrize(
    ("family", "client", "backend", "features"),
    [
        ("request", "gemini", "anthropic", {"thinking.history"}),
        ("request", "ollama", "openai-responses", {"thinking.history"}),
        ("request", "anthropic", "gemini", {"thinking.budget_tokens", "output_config.effort"}),
        ("reply", "anthropic", "gemini", {"stop_reason.refusal", "text.unicode"}),
        ("round-trip", "anthropic", "gemini", {"tool_use.id"}),
    ],
)
def test_what_no_gateway_could_get_right_is_not_probed(family, client, backend, features):
    assert not load_catalog().space(family, client, backend).allows(frozenset(features))


@pytest.mark.parametrize(
    ("backend", "opening"),
    [
        ("anthropic", "EpYBCkYI"),
        ("openai-responses", "gAAAAAB"),
        ("gemini", "EjcKNQEM"),
        ("ollama", "EpYBCkYI"),
    ],
)
def test_a_signature_has_the_shape_of_the_backends_vendor(backend, opening):
    space = load_catalog().space("request", "anthropic", backend)
    body = json.loads(space.probe(space.alone("thinking.history"), "m").body)
    assert body["messages"][1]["content"][0]["signature"].startswith(opening)


@pytest.mark.parametrize("words", ["", "." * 32, "." * 33, "é" * 300, "." * 3006])
def test_encrypted_reasoning_has_a_length_that_openai_could_issue(words):
    token = base64.urlsafe_b64decode(DIALECTS["openai-responses"].sign(words))
    ciphertext = token[25:-32]
    assert ciphertext.startswith(words.encode())
    assert len(ciphertext) % 16 == 0 < len(ciphertext)

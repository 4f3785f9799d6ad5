"""Answers that the vendor's Python SDK reads, and on which another client fails or loses something."""

import json

import pytest

from sweep.conversation import Failure, Reply, Text
from sweep.dialects import DIALECTS
from sweep.dialects.framing import server_sent_events
from sweep.dialects.styles import PLAIN
from sweep.families import FAMILIES
from sweep.families.reply import judge_reply
from sweep.store.records import Call, Exchange, Message, Terms
from tests.plan.probing import judged_payload, space_of

CHAT, RESPONSES = "openai-chat", "openai-responses"
OWNED = ("envelope.fields", "envelope.items", "envelope.deltas", "envelope.framing")


def faithful(family, dialect):
    space = space_of(family, dialect)
    features = ("tool_use.text_before", "tool_use.parallel", "thinking.signature", "thinking")
    chosen = frozenset().union(*(space.alone(each) for each in features if each in space.features))
    return judged_payload(space.probe(chosen, "m"), dialect)


def exchange(dialect, sent, got, backend=None):
    def call(dialect, body):
        stream = isinstance(body, str)
        response = Message(body=body if stream else json.dumps(body))
        return Call(
            path="/", dialect=dialect, request=Message(), response=response, status=200, stream=stream
        )

    return Exchange(client=call(dialect, got), backend=[call(backend or dialect, sent)])


def losses(dialect, sent, got, owned=OWNED):
    return [(each.rule, each.path) for each in judge_reply(exchange(dialect, sent, got), owned).losses]


def edited(stream, edit):
    """`edit` changes the list of events in place."""
    names = {}
    events = []
    for name, data in server_sent_events(stream):
        events.append(json.loads(data))
        names[id(events[-1])] = f"event: {name}\n" if name else ""
    edit(events)
    return "".join(f"{names[id(event)]}data: {json.dumps(event)}\n\n" for event in events)


def first(events, kind):
    return next(event for event in events if event["type"].endswith(kind))


def item(events, step, kind):
    return next(e["item"] for e in events if e["type"].endswith(f"item.{step}") and e["item"]["type"] == kind)


def final(events):
    return events[-1]["response"]


def one_id_for_all(events):
    for holder in (*events, *(e["item"] for e in events if "item" in e), *final(events)["output"]):
        holder.update({key: "item_0" for key in ("id", "item_id") if key in holder})


def folded(delta, key):
    def edit(events):
        deltas = [event for event in events if event.get("delta", {}).get("type") == delta]
        deltas = [event for event in deltas if event["index"] == deltas[0]["index"]]
        whole = "".join(event["delta"]["partial_json" if key == "input" else key] for event in deltas)
        start = next(e for e in events if "content_block" in e and e["index"] == deltas[0]["index"])
        start["content_block"][key] = json.loads(whole) if key == "input" else whole
        events[:] = [event for event in events if event not in deltas]

    return edit


FIELDS, ITEMS = ("reply.envelope", "envelope.fields"), ("reply.envelope", "envelope.items")
IDS, DELTAS = ("stream.id", "envelope.items"), ("stream.undelivered", "envelope.deltas")


@pytest.mark.parametrize(
    ("dialect", "edit", "loss"),
    [
        (RESPONSES, lambda e: item(e, "done", "function_call").pop("status"), ITEMS),
        (RESPONSES, lambda e: item(e, "added", "message").pop("id"), ITEMS),
        (RESPONSES, lambda e: item(e, "added", "reasoning").pop("summary"), ITEMS),
        (RESPONSES, lambda e: item(e, "done", "message").update(id="msg_other"), IDS),
        (RESPONSES, lambda e: final(e)["output"][-1].update(id="fc_other"), IDS),
        (RESPONSES, lambda e: item(e, "done", "reasoning").pop("encrypted_content"), ITEMS),
        (RESPONSES, lambda e: final(e)["output"][1].pop("id"), ITEMS),
        (RESPONSES, lambda e: final(e).update(incomplete_details={}), FIELDS),
        (RESPONSES, one_id_for_all, IDS),
        (
            RESPONSES,
            lambda e: e.remove(first(e, "summary_part.added")),
            ("stream.not-open", "envelope.items"),
        ),
        (RESPONSES, lambda e: final(e)["usage"]["input_tokens_details"].pop("cached_tokens"), FIELDS),
        (RESPONSES, lambda e: e[0]["response"].update(created_at="2026-01-01"), FIELDS),
        ("anthropic", lambda e: first(e, "message_stop").pop("type"), FIELDS),
        ("anthropic", folded("text_delta", "text"), DELTAS),
        ("anthropic", folded("thinking_delta", "thinking"), DELTAS),
        ("anthropic", folded("signature_delta", "signature"), DELTAS),
        ("anthropic", folded("input_json_delta", "input"), DELTAS),
    ],
)
def test_a_snag_in_a_stream_fails_only_its_own_feature(dialect, edit, loss):
    sent = faithful("stream", dialect)
    damaged = edited(sent, edit)
    assert losses(dialect, sent, damaged) == [loss]
    assert losses(dialect, sent, damaged, owned=()) == []
    assert losses(dialect, damaged, damaged) == []


@pytest.mark.parametrize(
    ("dialect", "edit", "loss"),
    [
        (RESPONSES, lambda body: body["output"][-1].pop("id"), ITEMS),
        (RESPONSES, lambda body: body["output"][1]["content"][0].pop("annotations"), ITEMS),
        (CHAT, lambda body: body.update(created="1767225600"), FIELDS),
        ("anthropic", lambda body: body.update(id=7), FIELDS),
    ],
)
def test_a_snag_in_a_plain_reply(dialect, edit, loss):
    sent = faithful("reply", dialect)
    damaged = json.loads(json.dumps(sent))
    edit(damaged)
    assert losses(dialect, sent, damaged) == [loss]


@pytest.mark.parametrize(
    "damage",
    [lambda text: text + "data: [DONE]\n\n", lambda text: "event: message\n" + text, str.rstrip],
)
def test_gemini_framing(damage):
    sent = faithful("stream", "gemini")
    assert losses("gemini", sent, damage(sent)) == [("stream.framing", "envelope.framing")]


@pytest.mark.parametrize(
    "edit",
    [
        lambda e: item(e, "done", "reasoning").update(encrypted_content="encrypted anew"),
        lambda e: final(e)["usage"].pop("input_tokens_details"),
        lambda e: final(e)["output"][1].update(id="msg_other"),
    ],
)
def test_what_no_client_minds(edit):
    sent = faithful("stream", RESPONSES)
    assert losses(RESPONSES, sent, edited(sent, edit)) == []


def test_a_done_event_must_hold_what_the_final_output_does():
    sent = faithful("stream", RESPONSES)
    damaged = edited(sent, lambda e: final(e)["output"][-1].update(namespace="weather"))
    sent = edited(damaged, lambda e: e[-2]["item"].update(namespace="weather"))
    assert losses(RESPONSES, sent, damaged) == [("stream.disagreement", "")]


def test_a_done_marker_before_the_ending():
    sent, ending = faithful("stream", RESPONSES), "event: response.completed"
    early = sent.replace(ending, f"data: [DONE]\n\n{ending}")
    assert losses(RESPONSES, sent, early) == [("stream.after-end", "")]
    assert losses(RESPONSES, sent, sent + "data: [DONE]\n\n") == []


@pytest.mark.parametrize(("dialect", "key"), [("anthropic", "type"), ("gemini", "status")])
def test_an_error_event_names_its_kind(dialect, key):
    def failing(dialect):
        reply = Reply(events=[Text(author="assistant", text="It is mild.")], error=Failure("It failed."))
        return b"".join(DIALECTS[dialect].writer.stream(reply, "m", PLAIN)).decode()

    def rules(sent, got, backend):
        found = FAMILIES["fault"].assess([exchange(dialect, sent, got, backend)], Terms(fault="error-event"))
        return [each.rule for each in found.findings]

    whole = failing(dialect)
    damaged = edited(whole, lambda events: events[-1]["error"].pop(key))
    assert rules(failing(CHAT), whole, CHAT) == []
    assert rules(failing(CHAT), damaged, CHAT) == ["error-type"]
    assert rules(damaged, damaged + ": kept alive\n\n", dialect) == []

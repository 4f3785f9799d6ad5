"""Each re-enactment differs from the faithful stand-in in the way that its exchange says."""

import contextlib
import functools

import pytest

from tests.reported.corpus import MADE_UP, batches, read_batch
from tests.reported.exchange import BREAK, PAUSE, STALL, WAIT, Exchange, Stage
from tests.reported.hooks import Hooks
from tests.reported.samples import chat_stream
from tests.reported.stand_in import StandIn

REPORTS = [report for folder in (MADE_UP, *batches()) for report in read_batch(folder)]
START, *REST = chat_stream({"content": "Good day"})


@pytest.fixture(scope="module")
def play():
    stage, errors = Stage(), []

    @functools.cache
    def stand_in(route, speaks, patience):
        upstream = f"http://{stage.backend.address}"
        started = StandIn(
            route, upstream, "backend-key", Hooks(speaks=speaks), patience=patience, on_error=errors.append
        )
        ending.callback(started.stop)
        return started

    def play(exchange, route, hooks):
        gateway = stand_in(route, hooks.speaks, WAIT / 4 if exchange.answer == [STALL] else 0)
        gateway.hooks = hooks
        errors.clear()
        transcript = stage.play(exchange, route, gateway.front.address)
        assert errors == []
        return transcript

    with contextlib.ExitStack() as ending:
        ending.callback(stage.backend.stop)
        yield play


@pytest.mark.parametrize("report", REPORTS, ids=lambda report: report.id)
def test_a_reenactment_differs_from_the_faithful_stand_in(play, report):
    faithful = play(report.exchange, report.route, report.exchange.mend)
    assert report.exchange.holds(faithful) == {False}, faithful
    faulty = play(report.exchange, report.route, report.hooks)
    assert report.exchange.holds(faulty) == {True}, faulty


@pytest.mark.parametrize(
    ("script", "client_leaves", "line"),
    [
        ([START, PAUSE, *REST], False, "client heard the start"),
        ([START, STALL], True, "backend was let go"),
    ],
)
def test_the_hops_hold_nothing_back(play, script, client_leaves, line):
    exchange = Exchange({"stream": True}, script, client_leaves=client_leaves)
    assert line in play(exchange, "openai-chat:openai-chat", Hooks())


def test_the_hops_do_not_mend_a_broken_stream(play):
    transcript = play(Exchange({"stream": True}, [START, BREAK]), "anthropic:openai-chat", Hooks())
    assert "event: error" in transcript
    assert "message_stop" not in transcript


def test_no_report_is_counted_twice():
    real = [report for report in REPORTS if report.folder != MADE_UP]
    assert len({report.id for report in REPORTS}) == len(REPORTS)
    assert len({report.address for report in real}) == len(real)

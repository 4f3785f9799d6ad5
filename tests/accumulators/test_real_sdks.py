import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from sweep.accumulators.pool import Accumulators
from sweep.dialects.writing import StreamStyle
from tests.accumulators.streams import frames, script, stream

pytestmark = [pytest.mark.installs, pytest.mark.skipif(not shutil.which("node"), reason="needs Node")]

DIALECTS = ("anthropic", "openai-chat", "openai-responses")


@pytest.fixture(scope="module")
def pool():
    with Accumulators() as accumulators:
        yield accumulators
        assert accumulators.unavailable() == []


def by_sdk(notes):
    return {note.sdk: note.message for note in notes}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("style", [StreamStyle(), StreamStyle(split_escape=True)])
def test_a_faithful_stream_passes_and_so_can_be_a_control(pool, dialect, style):
    good = stream(dialect, script(thinks=dialect != "openai-chat"), style)
    assert pool.notes(dialect, good, stream(dialect)) == []
    assert len(pool.notes(dialect, b"data: {\n\n", good)) == 2


def test_a_message_with_a_time_in_it_is_checked(pool):
    container = b'"container":{"id":"container_1","expires_at":"2026-01-01T01:00:00Z"},"role":'
    good = stream("anthropic")
    timed = good.replace(b'"role":', container, 1)
    assert timed != good
    assert pool.notes("anthropic", timed, good) == []
    assert pool.unavailable() == []


def test_two_starts_raise_only_in_node(pool):
    start, *rest = frames("anthropic")
    notes = pool.notes("anthropic", b"".join([start, start, *rest]), stream("anthropic"))
    assert [note.sdk for note in notes] == ["@anthropic-ai/sdk (Node)"]
    assert notes[0].message.startswith("raises")
    assert notes[0].version == pool.versions()["@anthropic-ai/sdk (Node)"] == "1.25.0"


def test_a_repeated_role_corrupts_the_python_message(pool):
    first, *rest = frames("openai-chat")
    notes = by_sdk(pool.notes("openai-chat", b"".join([first, first, *rest]), stream("openai-chat")))
    assert list(notes) == ["openai (Python)"]
    assert "role" in notes["openai (Python)"]


def test_a_cut_responses_stream_fails_both_ways(pool):
    cut = b"".join(frames("openai-responses")[:-1])
    notes = by_sdk(pool.notes("openai-responses", cut, stream("openai-responses")))
    assert notes["openai (Python)"].startswith("raises")
    assert not notes.get("openai (Node)", "").startswith("raises")


def test_an_sdk_that_fails_the_faithful_stream_too_gives_no_note(pool):
    filtered = stream("openai-chat", script("filter"))
    assert "openai (Python)" in by_sdk(pool.notes("openai-chat", filtered, stream("openai-chat")))
    assert pool.notes("openai-chat", filtered, filtered) == []


def test_threads_get_their_own_answers(pool):
    good = stream("anthropic")
    streams = [good, b"", good, b"\xff\x00"] * 5
    with ThreadPoolExecutor(8) as threads:
        counts = list(threads.map(lambda each: len(pool.notes("anthropic", each, good)), streams))
    assert counts == [0, 2] * 10

import json
import sys

import psutil
import pytest

from sweep.accumulators.meaning import corruption
from sweep.accumulators.pool import Accumulators
from sweep.accumulators.runtimes import Language
from sweep.conversation import Setting, Violation
from sweep.dialects import DIALECTS
from sweep.drivers.interface import StartFailure
from tests.accumulators.streams import script, stream

# Obeys a stream that is an order, and assembles any other to the reply in its argument.
STAND_IN = """
import base64, json, os, sys, time
print(json.dumps({"sdk": "1.0"}), flush=True)
for line in sys.stdin:
    order = base64.b64decode(json.loads(line)["stream"])
    if order == b"hang": time.sleep(60)
    if order == b"die": sys.exit(1)
    said = {b"pid": os.getpid(), b"env": sorted(set(os.environ) - {"LC_CTYPE"}), b"long": "a\\n" * 999}
    print(json.dumps({"error": str(said[order])} if order in said else {"message": json.loads(sys.argv[1])}))
    sys.stdout.flush()
"""
GOOD = stream("anthropic")


def stand_in(**limits):
    message = json.dumps(DIALECTS["anthropic"].writer.reply(script(), "model"))
    return Language(
        "Toy", {"anthropic": "sdk"}, lambda _: [sys.executable, "-c", STAND_IN, message], **limits
    )


def uninstallable(attempts):
    def install(_):
        attempts.append(1)
        raise StartFailure("install", "no registry")

    return Language("Toy", {"anthropic": "sdk"}, install)


def test_other_dialects_start_nothing():
    attempts = []
    with Accumulators([uninstallable(attempts)]) as pool:
        assert pool.notes("gemini", b"", b"") == []
        assert (attempts, pool.versions(), pool.unavailable()) == ([], {}, [])


def test_a_failed_install_is_a_reason_and_is_tried_once():
    attempts = []
    with Accumulators([uninstallable(attempts)]) as pool:
        assert pool.notes("anthropic", b"", GOOD) == pool.notes("anthropic", b"", GOOD) == []
        assert pool.unavailable() == ["Toy SDKs: not used: install: no registry"]
        assert (attempts, pool.versions()) == ([1], {})


def test_a_worker_has_no_environment_and_ends_with_the_pool():
    with Accumulators([stand_in()]) as pool:
        assert pool.notes("anthropic", b"env", GOOD)[0].message == "raises []"
        pid = int(pool.notes("anthropic", b"pid", GOOD)[0].message.split()[1])
        assert psutil.pid_exists(pid)
        assert pool.versions() == {"sdk (Toy)": "1.0"}
    assert not psutil.pid_exists(pid)
    assert pool.notes("anthropic", b"not yet seen", GOOD) == []


@pytest.mark.parametrize(("order", "reason"), [(b"hang", "no answer in 1 s"), (b"die", "ended without")])
def test_a_lost_worker_accuses_nobody_and_is_replaced(order, reason):
    with Accumulators([stand_in(stream_seconds=1)]) as pool:
        assert pool.notes("anthropic", order, GOOD) == []
        assert reason in pool.unavailable()[0]
        assert len(pool.notes("anthropic", b"pid", GOOD)) == 1


def test_a_worker_that_keeps_dying_is_given_up():
    with Accumulators([stand_in()]) as pool:
        for _ in range(3):
            pool.notes("anthropic", b"die", GOOD)
        assert pool.notes("anthropic", b"pid", GOOD) == []
        assert "lost too often" in pool.unavailable()[-1]


def test_a_note_is_one_short_line():
    with Accumulators([stand_in()]) as pool:
        [note] = pool.notes("anthropic", b"long", GOOD)
    assert "\n" not in note.message and len(note.message) < 310


def test_a_message_that_differs_from_its_stream_is_a_note():
    other = script()
    other.events[1].arguments["port"] = "Hull"
    with Accumulators([stand_in()]) as pool:
        assert pool.notes("anthropic", GOOD, GOOD) == []
        [note] = pool.notes("anthropic", stream("anthropic", other), GOOD)
    assert note.message.startswith("events[1].arguments is assembled as")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda reply: reply.events.pop(), "the content"),
        (lambda reply: setattr(reply, "stop", Setting("end")), "stop"),
        (lambda reply: reply.usage.pop("output"), "usage.output"),
        (lambda reply: reply.violations.append(Violation("r", "is required", ("id",))), "id is required"),
    ],
)
def test_corruption_names_what_differs(change, said):
    assembled = script()
    change(assembled)
    assert said in corruption(script(), assembled)


def test_rounding_to_a_double_is_no_corruption():
    assembled = script()
    assembled.events[1].arguments["n"] = 2**53
    assert corruption(script(), assembled) is None

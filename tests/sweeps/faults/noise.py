"""Failures that have nothing to do with the probe."""

import itertools
import threading
import time

_calls = itertools.count(1)
_lock = threading.Lock()
_state = {"in_flight": 0, "quiet_until": 0.0}


def fails_every_seventh_call(call, forward):
    return call.error(502, "try again") if next(_calls) % 7 == 0 else forward(call)


def fails_every_fifth_call_after_forwarding_it(call, forward):
    answer = forward(call)
    return call.error(502, "try again") if next(_calls) % 5 == 2 else answer


def closes_kept_alive_connections(call, forward):
    """As the next request arrives, which is the moment that a client cannot see coming."""
    if getattr(call.handler, "has_served", False):
        return None
    call.handler.has_served = True
    return forward(call)


def serves_two_at_once(call, forward):
    with _lock:
        _state["in_flight"] += 1
        is_full = _state["in_flight"] > 2
    try:
        time.sleep(0.005)
        return call.error(429, "too many at once") if is_full else forward(call)
    finally:
        with _lock:
            _state["in_flight"] -= 1


def asks_for_a_second_after_five_calls(call, forward):
    """Each call that does not wait begins the second anew."""
    if next(_calls) == 5 or time.monotonic() < _state["quiet_until"]:
        _state["quiet_until"] = time.monotonic() + 1
        answer = call.error(429, "slow down")
        answer.headers["retry-after"] = "1"
        return answer
    return forward(call)


def cools_down_for_a_minute_after_a_500(call, forward):
    if _state["quiet_until"]:
        answer = call.error(429, "cooling down")
        answer.headers["retry-after"] = "60"
        return answer
    answer = forward(call)
    _state["quiet_until"] = answer.status == 500
    return answer


def logs_a_traceback_on_top_k(call, forward):
    if "top_k" not in call.body:
        return forward(call)
    print("KeyError: 'top_k' in translate()", flush=True)
    return call.error(500, "internal error")

"""Noise belongs to the route, and the rig's own limits to the rig. Neither is ever a verdict."""

import base64
import json
import resource
import signal
import time
from collections import Counter

import pytest

from sweep.rig import mock
from sweep.store.folder import load_run
from tests.sweeps.harness import FEW, TEMPERATURE, arguments, cell_of, each, invoke, spawn, sweep, unclean


def noise_of(run):
    return sum((Counter(tally.noise) for tally in run.routes[0].tallies.values()), Counter())


def test_a_steady_drop_among_stray_failures_is_a_drop_and_fails_the_gate(tmp_path):
    sweep(tmp_path / "old", flags=FEW)
    flags = [*FEW, "--baseline", tmp_path / "old"]
    result = invoke(
        *arguments(tmp_path / "new", "drops_stop_sequences", "fails_every_seventh_call", flags=flags)
    )
    run = load_run(tmp_path / "new")
    assert (result.exit_code, unclean(run)) == (1, {"stop_sequences": "dropped"})
    assert cell_of(run, "stop_sequences").reproduced == 5
    assert "status 502" in result.stdout
    assert invoke("replay", tmp_path / "new", "--out", tmp_path / "again").exit_code == 0
    assert load_run(tmp_path / "again") == run


@pytest.mark.parametrize(
    ("fault", "family", "noise"),
    [
        ("fails_every_seventh_call", "round-trip malformed credential profile", "status 502"),
        ("fails_every_fifth_call_after_forwarding_it", "fault", "status 502"),
        ("closes_kept_alive_connections", "reply", "no-answer"),
        ("serves_two_at_once", "reply", "status 429"),
    ],
)
def test_a_faithful_relay_on_a_noisy_route_has_a_note_and_no_failing_cell(tmp_path, fault, family, noise):
    run = sweep(tmp_path, fault, family=family)
    assert unclean(run) == {}
    assert set(noise_of(run)) == {noise}
    assert run.gateways[0].restarts == {}


def test_retry_after_is_waited_out(tmp_path):
    run = sweep(tmp_path, "asks_for_a_second_after_five_calls", flags=[*FEW, "--concurrency", 1])
    assert (unclean(run), noise_of(run), run.gateways[0].restarts) == ({}, {"status 429": 1}, {})


def test_a_long_cooldown_is_cut_short_by_a_restart_that_is_counted(tmp_path):
    features = ["--feature", "status.500", "--feature", "stream.cut"]
    run = sweep(tmp_path, "cools_down_for_a_minute_after_a_500", family="fault", flags=features)
    assert (unclean(run), run.gateways[0].restarts) == ({}, {"it began a cooldown": 1})


def test_a_crashed_cell_keeps_the_gateways_own_output(tmp_path):
    run = sweep(tmp_path, "logs_a_traceback_on_top_k", flags=FEW)
    assert unclean(run) == {"top_k": "crashed"}
    assert "KeyError: 'top_k'" in cell_of(run, "top_k").causes[0].log
    assert "KeyError: 'top_k'" in invoke("explain", tmp_path, "command", "top_k").stdout


def sweep_an_image(folder, size):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(bytes(size)).decode()}
    content = [{"type": "text", "text": "What is this?"}, {"type": "image", "source": source}]
    body = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": content}]}
    (folder / "request.json").write_text(json.dumps(body))
    [cell] = sweep(folder / "run", family="", flags=["--probes", folder / "request.json"]).cells
    return cell


def test_an_image_of_20_mb_is_swept(tmp_path):
    assert sweep_an_image(tmp_path, 20 * 2**20).outcome == "preserved"


def test_a_request_over_the_mocks_limit_is_an_error_that_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(mock, "BODY_LIMIT", 2**20)
    cell = sweep_an_image(tmp_path, 2**20)
    assert (cell.outcome, cell.reason) == ("error", "the body is over the rig's limit of 1 MB")


@pytest.mark.parametrize("hard", [48, 4096])
def test_few_file_descriptors_change_no_cell(tmp_path, hard):
    process = spawn(
        arguments(tmp_path, "drops_temperature", flags=["--concurrency", 32]),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, hard)),
    )
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in errors) == (0, False)
    assert unclean(load_run(tmp_path)) == each(TEMPERATURE, "dropped")


def test_a_signal_ends_the_building_of_an_array(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_CACHE", str(tmp_path / "cache"))
    process = spawn(arguments(tmp_path / "run", flags=["--strength", 4]))
    sizes = [-1, 0]
    while len(set(sizes[-8:])) > 1 or not sizes[-1]:  # the journal stands still once the singles are sent
        time.sleep(0.1)
        sizes.append(sum(path.stat().st_size for path in tmp_path.glob("run/journal/*.trials")))
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=30)  # the array takes over a minute
    assert process.returncode == 130
    assert cell_of(load_run(tmp_path / "run"), "messages").outcome == "preserved"
    assert not list(tmp_path.glob("cache/arrays/*"))

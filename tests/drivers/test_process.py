import json
import os
import shlex
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from sweep.drivers import process
from sweep.drivers.interface import CLIENT_KEY, UPSTREAM_KEY, DriverLost, StartFailure
from sweep.drivers.ports import free_ports, listeners
from sweep.drivers.selection import select
from sweep.drivers.sessions import LOG_BYTES, kill_recorded_sessions
from tests.drivers.support import (
    COMMAND,
    NO_BACKEND,
    ROUTES,
    another_sweep,
    ask,
    clear_leftovers_elsewhere,
    edited_sample,
    eventually,
    has_ended,
    serving,
    started,
)


def as_program(tmp_path, *replacements):
    return {"gateways": [edited_sample(tmp_path, *replacements)], "programs": [f"sample={sys.executable}"]}


def test_a_command_gets_none_of_the_users_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "users-own-secret")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:users-own-secret@127.0.0.1:9")
    with started(command="GIVEN={upstream_key} " + COMMAND, routes=ROUTES) as (deployment, instance):
        about = ask(instance, "/about")
        assert ask(instance, "/v1/messages", {"through": "the mock"}) == {"through": "the mock"}
        assert instance.ingress(deployment.gateway.routes[0]).headers == {"x-api-key": CLIENT_KEY}
    assert "users-own-secret" not in json.dumps(about)
    assert (about["cwd"], about["env"]["PATH"]) == (str(Path.cwd()), os.environ["PATH"])
    assert about["env"]["GIVEN"] == UPSTREAM_KEY
    assert not Path(about["env"]["HOME"]).exists()


def test_seeding_captures_values_and_repeats(tmp_path):
    with started(**as_program(tmp_path)) as (deployment, instance):
        about = ask(instance, "/about")
        to_chat, _, to_gemini = map(instance.ingress, deployment.gateway.routes)
        admin = int(instance.health_url.split(":")[2].removesuffix("/health"))
    assert about["channels"] == [{"type": kind, "user": "id 7", "port": admin} for kind in (1, 24)]
    assert (about["polls"], about["env"]["CHAT_URL"]) == (3, f"{instance.upstream_origins['backend']}/v1")
    assert about["files"] == {"main.conf": "openai-chat=gpt-5.1;gemini=gemini-2.5-flash;"}
    assert to_chat.headers == {"authorization": "Bearer sk-minted", "x-client": "anthropic"}
    assert (to_chat.path, to_chat.model) == ("/v1/messages", "openai/gpt-5.1")
    assert (to_gemini.stream_path, to_gemini.headers["x-channel"]) == ("/v1/streamed", "2")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('password = "right"', 'password = "wrong"', "seed: log in: success is not true"),
        ("tokens.0.key", "tokens.1.key", "seed: log in: data.tokens.1.key is missing"),
        ('"/channel"', '"/nowhere"', r"seed: add a channel \(openai-chat\): status 404"),
        ("repeat_seconds = 10", "", "seed: wait for the channels: errors is present"),
        ('"/health", port = "admin", seconds = 20', '"/ill", seconds = 3', "start: not ready after 3 s"),
    ],
)
def test_a_failed_step_is_named(tmp_path, old, new, message):
    with pytest.raises(StartFailure, match=message), started(**as_program(tmp_path, (old, new))):
        pass


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sh -c 'echo Error: no config; echo bye; exit 4'", "exited with code 4: Error: no config"),
        ("true", "exited with code 0"),
        ("./absent {port}", "./absent: no such executable"),
    ],
)
def test_a_program_that_exits_fails_at_once(command, reason):
    began = time.monotonic()
    with pytest.raises(StartFailure) as caught, started(command=command, routes=ROUTES):
        pass
    assert (caught.value.stage, caught.value.reason) == ("start", reason)
    assert time.monotonic() - began < 10


def test_a_dead_gateway_is_noticed_and_starts_afresh():
    with started(command=COMMAND, routes=ROUTES) as (deployment, instance):
        ask(instance, "/loaded")
        assert instance.alive()
        ask(instance, "/die")
        assert eventually(lambda: not instance.alive())
        assert "asked to die" in instance.log()
        assert ask(deployment.start(NO_BACKEND), "/about")["polls"] == 0


def test_the_log_is_bounded():
    with started(command=COMMAND, routes=ROUTES) as (_, instance):
        ask(instance, "/shout")
        assert eventually(lambda: instance.log().endswith("the end\n"))
        assert len(instance.log()) == LOG_BYTES


def test_stopping_ends_children_even_in_another_session():
    with started(command=COMMAND, routes=ROUTES) as (_, instance):
        pids = [ask(instance, "/about")["pid"], ask(instance, "/child", False), ask(instance, "/child", True)]
    assert eventually(lambda: all(map(has_ended, pids)))


def test_a_port_lost_to_another_program_is_noticed():
    with started(command=COMMAND, routes=ROUTES) as (_, instance):
        pid = ask(instance, "/about")["pid"]
        ask(instance, "/release")
        assert eventually(lambda: not listeners([psutil.Process(pid)]))
        with serving(("127.0.0.1", int(instance.origin.rpartition(":")[2]))):
            assert not instance.alive()
            assert not has_ended(pid)


def test_a_port_taken_before_the_start_is_given_up(monkeypatch):
    with serving(("127.0.0.1", 0)) as taken:
        offers = iter([[taken], free_ports(1)])
        monkeypatch.setattr(process, "free_ports", lambda count: next(offers))
        with started(command=COMMAND, routes=ROUTES) as (_, instance):
            assert not instance.origin.endswith(f":{taken}")
            assert ask(instance, "/health") == "ok"


def test_fixed_ports_are_used_by_one_start_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_CACHE", str(tmp_path / "cache"))
    [port] = free_ports(1)
    first, second = select(**as_program(tmp_path, ("port = 8123", f"port = {port}\nfixed_ports = [{port}]")))
    with ThreadPoolExecutor() as pool:
        try:
            assert first.start(NO_BACKEND).origin.endswith(f":{port}")
            waiting = pool.submit(second.start, NO_BACKEND)
            assert not eventually(waiting.done, 0.5)
            first.close()
            assert ask(waiting.result(), "/about")["env"]["MODE"] == "strict"
        finally:
            first.close()
            second.close()


def test_close_cuts_a_start_short(tmp_path):
    pid_file = tmp_path / "pid"
    [deployment] = select(command=f"sh -c 'echo $$ > {pid_file}; exec sleep 600'", routes=ROUTES)
    with ThreadPoolExecutor() as pool:
        start = pool.submit(deployment.start, NO_BACKEND)
        assert eventually(lambda: pid_file.exists() and pid_file.read_text())
        deployment.close()
        with pytest.raises(DriverLost):
            start.result(10)
    assert has_ended(int(pid_file.read_text()))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    "arguments", ["{port}", "'{port}', undefined, () => 0", "{port}, '::'", "{port: {port}}"]
)
def test_node_is_kept_on_loopback(arguments):
    script = f"require('http').createServer((_, out) => out.end('' + process.pid)).listen({arguments})"
    with started(command=shlex.join(["node", "-e", script]), routes=ROUTES) as (_, instance):
        assert [each.host for each in listeners([psutil.Process(ask(instance, "/"))])] == ["127.0.0.1"]


def test_leftovers_of_a_killed_sweep_go_and_those_of_a_live_one_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    flags = {"command": COMMAND, "routes": ROUTES}
    with another_sweep(**flags) as (victim, dead), another_sweep(**flags) as (_, live):
        victim.send_signal(signal.SIGKILL)
        victim.wait()
        assert not has_ended(dead["pid"])
        clear_leftovers_elsewhere()
        assert eventually(lambda: has_ended(dead["pid"]))
        assert not has_ended(live["pid"])
        assert [str(path) for path in tmp_path.iterdir()] == [live["folder"]]
    assert eventually(lambda: has_ended(live["pid"]))
    assert list(tmp_path.iterdir()) == []


def test_a_recorded_number_that_went_to_a_stranger_is_left_alone(tmp_path):
    with started(command=COMMAND, routes=ROUTES) as (_, instance):
        record = tmp_path / "old" / "session.pid"
        record.parent.mkdir()
        record.write_text(str(ask(instance, "/about")["pid"]))
        os.utime(record, (0, 0))
        kill_recorded_sessions(tmp_path)
        assert ask(instance, "/health") == "ok"


def test_attach_calls_a_running_gateway_and_leaves_it(monkeypatch):
    monkeypatch.setenv("SWEEP_ATTACH_KEY", "its-own-key")
    with started(command=COMMAND, routes=ROUTES) as (_, running):
        [deployment] = select(attach=f"{running.origin}/team/v1/", routes=ROUTES, model="mine")
        assert deployment.mock_address() == ("127.0.0.1", 8770)
        instance = deployment.start({"backend": deployment.mock_address()})
        ingress = instance.ingress(deployment.gateway.routes[0])
        assert (ingress.path, ingress.model, ingress.key) == ("/team/v1/messages", "mine", "its-own-key")
        deployment.close()
        assert instance.alive()
    assert not instance.alive()


FURTHER_UPSTREAMS = (
    "memory_mb = 200",
    'upstreams = ["spare", "last"]\nenv.SPARE = "{{ upstreams.spare.url }}"\n'
    'env.LAST = "http://{{ upstreams.last.host }}:{{ upstreams.last.port }}"',
)


def test_a_manifest_addresses_upstreams_by_name(tmp_path):
    flags = {"gateways": [edited_sample(tmp_path, FURTHER_UPSTREAMS) + "+default"]}
    with started(**flags, programs=[f"sample={sys.executable}"]) as (deployment, instance):
        origins, env = instance.upstream_origins, ask(instance, "/about")["env"]
        assert len(set(origins.values())) == 4
        assert (env["SPARE"], env["LAST"]) == (origins["spare"], origins["last"])
        assert origins["redirect"].startswith("http://localhost:")
        with pytest.raises(StartFailure, match="the upstream 'spare', which this run does not have"):
            deployment.start(NO_BACKEND)


def test_a_command_addresses_an_upstream_by_name():
    with started(command="SPARE={upstream.spare} " + COMMAND, routes=ROUTES) as (_, instance):
        assert ask(instance, "/about")["env"]["SPARE"] == instance.upstream_origins["spare"]


def test_an_attached_gateway_has_a_known_port_for_each_upstream(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_ATTACH_KEY", "key")
    folder = edited_sample(tmp_path, FURTHER_UPSTREAMS, ("{{ captured.channel }}", "1"))
    (deployment,) = select(attach="http://127.0.0.1:9", gateways=[folder], mock_port=9100)
    ports = [deployment.mock_address(name).port for name in ("backend", "spare", "last", "redirect")]
    assert ports == [9100, 9101, 9102, 0]
    assert "Its spare must be the mock, at http://127.0.0.1:9101." in deployment.install().notes

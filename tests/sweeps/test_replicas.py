"""Several instances of a gateway give the cells of one."""

import asyncio
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import pytest

from sweep.drivers.capacity import Capacity
from sweep.drivers.interface import Installed, Replication, StartFailure
from sweep.run import replicas
from sweep.run import sweep as scheduling
from sweep.run.listener import Listener
from sweep.run.replicas import Batch, Line, Replicas, most_instances
from sweep.run.settings import Settings
from sweep.store.folder import load_run
from tests.sweeps.harness import arguments, invoke, verdicts


def swept(out, *flags):
    routes = ("--route", "openai-chat:openai-chat", "--route", "gemini:gemini")
    words = arguments(
        out, "drops_temperature", family="request", flags=(*routes, "--feature", "temperature", *flags)
    )
    result = invoke(*words)
    assert result.exit_code == 0, result.output
    return load_run(out), result.output


def test_replicas_give_the_same_cells_and_their_journal_resumes(tmp_path):
    one, said_of_one = swept(tmp_path / "one")
    two, said = swept(tmp_path / "two", "--replicas", "2")
    assert "instance 2 joins" in said
    assert "instance 2" not in said_of_one
    assert verdicts(two) == verdicts(one)
    assert any(cell.outcome == "dropped" for cell in two.cells)
    resumed, said = swept(tmp_path / "two", "--resume")
    assert verdicts(resumed) == verdicts(one)
    assert "done, 0 probes" in said


def test_a_users_own_program_is_replicated_only_if_asked_and_an_attached_one_never(monkeypatch):
    monkeypatch.setattr(replicas, "usable_cores", lambda: 2)
    counts = [
        [most_instances(Installed("", replication=kind), asked, waits=False) for asked in (None, 1, 3)]
        for kind in Replication
    ]
    assert counts == [[1, 1, 1], [1, 1, 3], [2, 1, 3]]
    assert most_instances(Installed("", replication=Replication.FREELY), None, waits=True) == 4


@pytest.mark.parametrize(("jobs", "memory", "is_beside"), [(None, 9, True), (3, 9, False), (None, 4, False)])
def test_a_gateway_that_waits_runs_beside_the_others_where_there_is_room(
    monkeypatch, tmp_path, jobs, memory, is_beside
):
    monkeypatch.setattr(scheduling, "capacity_for", lambda *_: Capacity(2, memory, 99))
    began, ended = [], []

    def gateway(waits):
        deployment = SimpleNamespace(gateway=SimpleNamespace(waits=waits, concurrency=8))
        opened = partial(asyncio.sleep, 0)
        return SimpleNamespace(deployment=deployment, weight=1 if waits else 9, has_work=True, open=opened)

    async def work(each, room):
        began.append((each.deployment.gateway.waits, len(ended)))
        await asyncio.sleep(0.01)
        ended.append(each)

    gateways = [gateway(False) for _ in range(6)] + [gateway(True)]
    deployments = [each.deployment for each in gateways]
    sweep = scheduling._Sweep(deployments, None, Settings(out=tmp_path, jobs=jobs), Listener(), None, 0)
    sweep._gateways = gateways
    asyncio.run(sweep._each(work, close=False))
    at_once = [waits for waits, after in began if not after]
    assert at_once == [False] * 3 + [True] * is_beside


def worked_off(*, second_starts=True, at_once=True, failing=None):
    done, said = [], []

    def make():
        return SimpleNamespace(stop=lambda: asyncio.sleep(0), start_seconds=0.0)

    async def admit(supervisor):
        if not second_starts:
            raise StartFailure("start", "no memory")

    team = Replicas(make, admit, said.append)

    def batch(number):
        async def work(supervisor):
            await asyncio.sleep(0)
            if team.all.index(supervisor) == failing:
                raise StartFailure("start", "given up")
            done.append((number, team.all.index(supervisor)))

        return Batch(1, work)

    asyncio.run(team.work_off([batch(n) for n in range(6)], nullcontext, 2, at_once=at_once))
    assert sorted(number for number, _ in done) == list(range(6))
    return {instance for _, instance in done}, said


def test_each_batch_is_done_once_by_one_of_the_instances():
    assert worked_off() == ({0, 1}, ["instance 2 joins"])


def test_a_replica_that_does_not_start_leaves_its_share_to_the_first():
    assert worked_off(second_starts=False) == ({0}, ["instance 2 did not start: no memory"])


def test_little_work_starts_no_replica():
    assert worked_off(at_once=False) == ({0}, [])


@pytest.mark.parametrize(("start_seconds", "expected"), [(0.0, ["instance 2 joins"]), (1e9, [])])
def test_a_replica_joins_unasked_if_the_work_left_pays_for_its_start(monkeypatch, start_seconds, expected):
    for name, value in {"SECONDS_WORTH": 0, "_LOOK_EVERY_SECONDS": 1e-9, "BUSY_RIG": 1e18}.items():
        monkeypatch.setattr(replicas, name, value)
    said, instance = [], SimpleNamespace(stop=lambda: asyncio.sleep(0), start_seconds=start_seconds)
    team = Replicas(lambda: instance, lambda supervisor: asyncio.sleep(0), said.append)
    batches = [Batch(1, lambda supervisor: asyncio.sleep(1e-9))] * 50
    asyncio.run(team.work_off(batches, nullcontext, 2, at_once=False))
    assert said == expected


def test_the_work_left_goes_by_the_latest_pace_and_by_a_batch_that_is_under_way():
    now, seen = [0.0], []

    def taking(seconds):
        async def work(supervisor):
            now[0] += seconds
            seen.append(line.seconds_left)

        return work

    line = Line([Batch(100, taking(10)), Batch(10, taking(50)), *[Batch(10, taking(0))] * 2], lambda: now[0])
    for _ in range(3):
        asyncio.run(line.work_next(None))
    assert seen == pytest.approx([3, 100, 50])


def test_the_failure_of_a_replica_at_work_is_not_swallowed():
    with pytest.raises(StartFailure, match="given up"):
        worked_off(failing=1)

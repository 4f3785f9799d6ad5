"""Noise, restarts, logs and the list of losses, and run folders that lack a record."""

import base64
import gzip
import re

import pytest

from sweep.report.summary import loss_list, summary_text
from sweep.store.folder import load_run, save_run
from tests.report.runs import cell, evidence_of, hostile_run, run_of, save, sweep

NOISE = "status 502 in 19 of 140 attempts, whatever the probe"
RESTARTS = "restarted 3 times: it died (2), it hung (1)"
LOG = "panic: index out of range"


def noisy_run(**provenance):
    run = run_of([cell("seed", "crashed"), cell("text", family="reply")], **provenance)
    for family, attempts, count in (("request", 100, 15), ("reply", 40, 4)):
        tally = run.routes[0].tallies[family]
        tally.attempts, tally.noise = attempts, {"status 502": count}
    run.gateways[0].restarts = {"it hung": 1, "it died": 2}
    run.cells[0].causes[0].log = f"starting\n{LOG}\n"
    return run


@pytest.mark.parametrize(
    "words",
    [
        ["report"],
        ["report", "--format=html"],
        ["explain", "alpha", "seed"],
        ["explain", "alpha", "seed", "--markdown"],
    ],
)
def test_each_report_shows_noise_restarts_and_the_log(tmp_path, words):
    text = sweep(words[0], save(tmp_path, noisy_run()), *words[1:]).stdout
    text += "".join(
        gzip.decompress(base64.b64decode(b)).decode() for b in re.findall('block-0">(.*?)<', text)
    )
    assert [each for each in (NOISE, RESTARTS, LOG) if each not in text] == []


def test_the_end_of_a_run_shows_them_too():
    assert f"noise: alpha anthropic:openai-chat: {NOISE}\nalpha was {RESTARTS}\n" in summary_text(noisy_run())
    assert loss_list(noisy_run())[-1] == f"  request:seed: crashed 5/5: seed was crashed; its log ends: {LOG}"
    assert "noise" not in summary_text(run_of([cell("seed")]))
    assert "\x1b" not in "".join(loss_list(hostile_run()))


def test_the_list_of_losses_is_bounded_and_counts_the_rest():
    assert loss_list(run_of([cell("seed")])) == []
    cells = [cell(f"f{n}", "dropped", gateway=f"g{g}") for g in range(50) for n in range(9)]
    lines = loss_list(run_of([*cells, cell("key", "leaked", gateway="g0")]))
    assert "leaked" in lines[3]
    assert (len(lines), lines[-1]) == (93, "and 391 more; see `sweep report`")


def test_merge_keeps_noise_and_adds_up_the_restarts_of_shards(tmp_path):
    for index, (other, family) in enumerate([(1, "reply"), (0, "request")], 1):
        run = noisy_run(shards=[f"{index}/2"])
        run.cells[other] = cell(run.cells[other].feature, "not-run", family=family)
        del run.routes[0].tallies[family]
        save(tmp_path / str(index), run)
    sweep("merge", tmp_path / "1", tmp_path / "2", tmp_path / "1", "-o", tmp_path / "all")
    run = load_run(tmp_path / "all")
    assert run.gateways[0].restarts == {"it hung": 2, "it died": 4}
    assert NOISE in summary_text(run)
    assert LOG in loss_list(run)[-1]


READ_EVIDENCE = ["report . --format html", "explain . alpha seed", "merge . -o ../merged", "replay ."]
READ_CELLS = ["report .", "report . --format csv", "diff . .", "accept ."]


@pytest.mark.parametrize(
    ("record", "command"),
    [(record, command) for record in ("gateway", "route") for command in READ_CELLS + READ_EVIDENCE]
    + [("attempt", command) for command in READ_EVIDENCE],
)
def test_a_missing_record_gets_a_message(tmp_path, monkeypatch, record, command):
    run = run_of([cell("seed", "dropped")])
    getattr(run, f"{record}s", []).clear()
    save_run(tmp_path / "run", run, [] if record == "attempt" else map(evidence_of, run.cells))
    monkeypatch.chdir(tmp_path / "run")
    result = sweep(*command.split())
    assert result.exit_code == 2
    assert f"has no record of the {record}" in result.stderr

import json
import shlex
import subprocess
import sys

import pytest

from tests.report.runs import CHAT, HOSTILE, cell, hostile_run, loop, run_of, save, sweep

IMAGES = ("--client", "anthropic", "--need", "images", "--backend", CHAT)


def ranking(tmp_path, cells, *question):
    result = sweep("choose", save(tmp_path / "run", cells), *(question or IMAGES), "--json")
    assert result.exit_code == 0, result.output
    return [(each["rank"], each["gateway"], each["verdict"]) for each in json.loads(result.stdout)]


def text(tmp_path, cells, *question):
    return sweep("choose", save(tmp_path / "run", cells), *(question or IMAGES)).stdout


def test_many_small_defects_rank_above_one_fatal_and_that_above_no_measurement(tmp_path):
    cells = [
        cell("image", "could-not-start", gateway="absent"),
        cell("image", "dropped", gateway="blind"),
        cell("image", gateway="lossy"),
        *(cell(f"image.{kind}", "rejected", gateway="lossy") for kind in ("gif", "url", "webp")),
        cell("image", gateway="whole"),
        cell("seed", "dropped", gateway="whole"),
    ]
    assert ranking(tmp_path, cells) == [
        (1, "whole", "works"),
        (2, "lossy", "degraded"),
        (3, "blind", "broken"),
        (4, "absent", "unmeasured"),
    ]
    assert "The next, lossy, has more defects that break calls: 3 against 0." in text(tmp_path, cells)


def test_ties_are_shown_as_ties_and_a_variant_with_its_setting(tmp_path):
    run = run_of(
        [cell("image", "dropped"), cell("image", gateway="alpha+eyes"), cell("image", gateway="beta")]
    )
    run.gateways[1].settings = ["env: EYES=1"]
    assert [rank for rank, *_ in ranking(tmp_path, run)] == [1, 1, 3]
    shown = text(tmp_path, run)
    assert "alpha+eyes and beta tie for first" in shown
    assert "1=  alpha+eyes 1.0: works\n    setting: env: EYES=1" in shown
    assert "request:image  " in shown


@pytest.mark.parametrize("outcome", ["invalid", "rejected"])
def test_a_route_that_does_not_work_is_broken_whatever_it_preserves(tmp_path, outcome):
    plain = cell("messages", outcome)
    plain.causes[0].plain = True
    assert ranking(tmp_path, [plain, cell("image")]) == [(1, "alpha", "broken")]
    assert "No choice: every gateway that was measured is broken" in text(tmp_path, [plain, cell("image")])


@pytest.mark.parametrize("gap", ["not-run", "error"])
def test_a_cell_that_was_not_measured_clears_nobody(tmp_path, gap):
    assert ranking(tmp_path, [cell("image"), cell("image.url", gap)]) == [(1, "alpha", "unmeasured")]
    assert ranking(tmp_path, [cell("image.url")]) == [(1, "alpha", "unmeasured")]


def test_what_has_no_place_is_said_and_counts_against_nobody(tmp_path):
    cells = [cell("image", "no-equivalent"), cell("tools")]
    question = ("--client", "anthropic", "--need", "images", "Tool calling", "--backend", "openai")
    assert ranking(tmp_path, cells, *question) == [(1, "alpha", "works")]
    assert "images: no place in the backend; tool-calling: works" in text(tmp_path, cells, *question)
    assert "No choice: the backend has no place for this" in text(tmp_path, cells)


def test_nor_does_it_count_against_one_that_forwards_it_unless_another_finds_a_place(tmp_path):
    cells = [cell("image", "no-equivalent"), cell("image", "invalid", gateway="beta")]
    assert ranking(tmp_path, cells) == [(1, "alpha", "works"), (1, "beta", "works")]
    assert text(tmp_path, cells).count("a request that asks for it fails") == 1
    assert ranking(tmp_path, [*cells, cell("image", gateway="gamma")])[-1] == (3, "beta", "broken")


def test_one_way_of_asking_is_enough(tmp_path):
    cells = [cell("thinking.budget_tokens", "dropped", gateway=name) for name in ("alpha", "beta")]
    cells += [cell("output_config.effort", "dropped"), cell("output_config.effort", gateway="beta")]
    found = ranking(tmp_path, cells, "--client", "anthropic", "--need", "reasoning", "--backend", CHAT)
    assert found == [(1, "beta", "degraded"), (2, "alpha", "broken")]


def test_over_several_backends_the_worst_decides(tmp_path):
    cells = [cell("image", gateway=name) for name in ("alpha", "beta", "gamma")]
    cells += [
        cell("image", "dropped", route="anthropic:own"),
        cell("image", gateway="gamma", route="anthropic:own"),
    ]
    assert ranking(tmp_path, cells, *IMAGES, "--backend", "own") == [
        (1, "gamma", "works"),
        (2, "alpha", "broken"),
        (3, "beta", "unmeasured"),
    ]


def test_an_agent_goes_by_its_loops_and_can_call_no_library(tmp_path):
    cells = [loop("rejected"), loop("rejected", "unknown-model")]
    cells += [loop("rejected", gateway="picky"), loop("preserved", "unknown-model", gateway="picky")]
    cells += [loop(gateway="lossy"), cell("image", "dropped", gateway="lossy"), loop(gateway="library")]
    run = run_of(cells)
    run.gateways[-1].shimmed = True
    assert ranking(tmp_path, run, "--agent", "Claude Code", "--backend", CHAT) == [
        (1, "lossy", "degraded"),
        (2, "picky", "broken"),
        (3, "alpha", "broken"),
    ]


def test_the_command_for_the_bytes_works_as_printed(tmp_path):
    command = shlex.split(text(tmp_path, [cell("image", "dropped")]).splitlines()[-1])
    assert "image was dropped" in sweep(*command[1:]).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--backend gemini", "give either --agent"),
        ("--agent codex --client anthropic --backend gemini", "give either --agent"),
        ("--client anthropic --backend gemini", "give either --agent"),
        ("--agent codex", "--backend is missing"),
        ("--agent codx --backend gemini", "did you mean 'codex'?"),
        ("--client antropic --need images --backend gemini", "did you mean 'anthropic'?"),
        ("--client anthropic --need structured --backend gemini", "did you mean 'structured-output'?"),
        ("--client anthropic --need images --backend gemni", "did you mean 'gemini'?"),
        ("--client anthropic --need images --backend gemini", f"to gemini; choose from {CHAT}"),
    ],
)
def test_a_bad_question_gets_its_cure(tmp_path, words, message):
    result = sweep("choose", save(tmp_path / "run", [cell("image")]), *words.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_text_from_a_run_cannot_drive_the_terminal(tmp_path):
    run = hostile_run()
    run.cells.append(cell("image", "dropped", gateway=HOSTILE, version=HOSTILE, message=HOSTILE))
    shown = text(tmp_path, run)
    assert "onerror" in shown
    assert "\x1b" not in shown


def test_the_published_run_answers_from_any_folder_without_pandas(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "sweep", "choose", *IMAGES, "openai", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)[0]["verdict"] in ("works", "degraded")
    assert "sweep.choice.ranking" in done.stderr
    assert "pandas" not in done.stderr

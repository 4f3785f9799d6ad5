"""What every format says of defects, echoes, routes that do not work, and variants."""

import csv
import io
import json

import pytest

from sweep.report.summary import summary_text
from tests.report.pages import table_with
from tests.report.runs import cell, run_of, save, sweep

CONFIG = "file c.yaml: " + "port: 1 " * 20


@pytest.fixture
def not_working():
    refused = cell("messages", "invalid", message="the limit is missing")
    refused.causes[0].plain = True
    return run_of([refused, cell("system"), cell("seed", "dropped", gateway="beta")])


@pytest.mark.parametrize("form", ["md", "svg", "html", "csv", "json", "junit"])
def test_every_format_says_why_a_route_does_not_work(tmp_path, not_working, form):
    flagged = sweep("report", save(tmp_path / "a", not_working), "--format", form).stdout
    not_working.cells[0].causes[0].plain = False
    usual = sweep("report", save(tmp_path / "b", not_working), "--format", form).stdout
    assert flagged.count("the limit is missing") > usual.count("the limit is missing")


def test_it_is_said_ahead_of_the_rate_and_ranks_last(tmp_path, not_working):
    assert summary_text(not_working).startswith("not working: alpha anthropic:openai-chat: the limit")
    page = sweep("report", save(tmp_path, not_working)).stdout
    assert "|**not working** **50%** 1/2|" in page
    assert page.index("(#beta)|0/1|1 changes|1|") < page.index("(#alpha)|not working: 1/2|1 breaks|0|")
    assert "Route:    not working" in sweep("explain", tmp_path, "alpha", "system").stdout


def test_an_echo_shares_the_defect_and_leaves_the_rate(tmp_path):
    loss, echo = cell("refusal", "dropped"), cell("nothing-invented", "invented", trigger=["refusal"])
    echo.evidence = echo.causes[0].evidence = loss.evidence
    save(tmp_path, [loss, echo, cell("system")])
    [route] = json.loads(sweep("report", tmp_path, "--format", "json").stdout)["routes"]
    assert (route["rate"], route["echoes"]) == ({"preserved": 1, "judged": 2, "silent_losses": 1}, 1)
    assert route["defects"] == {"breaks": 0, "changes": 1, "costs": 0, "cosmetic": 0}
    rows = list(csv.DictReader(io.StringIO(sweep("report", tmp_path, "--format", "csv").stdout)))
    assert [(row["impact"], row["echo"]) for row in rows] == [
        ("changes", "true"),
        ("changes", "false"),
        ("", "false"),
    ]
    assert rows[0]["defect"] == rows[1]["defect"] != rows[2]["defect"] == ""
    assert "also fails request:nothing-invented" in sweep("explain", tmp_path, "alpha", "refusal").stdout


def with_variant(folder, outcomes, **place):
    plain = [cell("seed", "dropped"), cell("system"), cell("image"), cell("top_p", "dropped")]
    varied = [cell(name, outcome, gateway="alpha+switch", **place) for name, outcome in outcomes.items()]
    run = run_of([*plain, *varied])
    run.gateways[0].settings, run.gateways[1].settings = [CONFIG], [f"{CONFIG} switch: true"]
    return save(folder, run)


def test_a_variant_mends_at_a_price(tmp_path):
    with_variant(tmp_path, {"seed": "preserved", "system": "dropped", "image": "not-run", "top_p": "dropped"})
    said = sweep("explain", tmp_path, "alpha", "seed").stdout
    assert "mended by alpha+switch (file c.yaml: switch: true); that costs request:system (changes)\n" in said
    assert "mended" not in sweep("explain", tmp_path, "alpha", "top_p").stdout
    [row] = table_with(sweep("report", tmp_path).stdout, "mended by")
    assert row["cells"].startswith("request:seed ")
    assert (row["mended by"], row["which costs"]) == ("alpha+switch", "request:system (changes)")


def test_a_price_of_nothing_says_how_much_was_compared(tmp_path):
    with_variant(tmp_path, {"seed": "preserved", "system": "preserved", "image": "not-run"})
    assert (
        "costs nothing in the 2 cells measured both ways"
        in sweep("explain", tmp_path, "alpha", "seed").stdout
    )


@pytest.mark.parametrize(
    ("outcome", "place"),
    [
        ("not-run", {}),
        ("no-equivalent", {}),
        ("preserved", {"version": "2.0"}),
        ("preserved", {"route": "gemini:ollama"}),
    ],
)
def test_only_a_cell_preserved_on_the_same_route_and_version_is_mended(tmp_path, outcome, place):
    with_variant(tmp_path, {"seed": outcome}, **place)
    assert "mended" not in sweep("explain", tmp_path, "alpha", "seed").stdout


@pytest.mark.parametrize(
    ("family", "was", "now", "is_mended"),
    [
        ("request", "invalid", "no-equivalent", True),
        ("request", "rejected", "dropped", False),
        ("profile", "rejected", "dropped", True),
        ("profile", "rejected", "invalid", False),
    ],
)
def test_a_request_that_failed_and_now_works_is_mended(tmp_path, family, was, now, is_mended):
    cells = [cell("seed", was, family=family), cell("seed", now, family=family, gateway="alpha+switch")]
    assert ("mended" in sweep("explain", save(tmp_path, run_of(cells)), "alpha", "seed").stdout) == is_mended

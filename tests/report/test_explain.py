import json
import re
import tomllib

import pytest

from sweep.drivers.selection import select
from sweep.report.panes import listing_of, marks_of, panes_of
from tests.report.pages import parse
from tests.report.runs import CHAT, HOSTILE, cell, evidence_of, hostile_run, run_of, save, sweep


@pytest.fixture
def folder(tmp_path):
    return save(
        tmp_path,
        [
            cell("strict", "dropped", trigger=["stream", "strict"], combination=True),
            cell("strict", route="anthropic:anthropic"),
            cell("strict", gateway="beta"),
        ],
    )


def test_the_worst_cell_is_shown_with_its_mark_control_and_command(folder):
    text = sweep("explain", folder, "alpha", "strict").stdout
    assert "dropped, in 5/5 runs" in text
    assert [line for line in text.splitlines() if line.startswith("-")] == ['-   "probed": "strict"']
    assert f"preserved by beta 1.0, anthropic → {CHAT}" in text
    flags = f"--route anthropic:{CHAT} --family request --feature stream --feature strict"
    assert f"sweep run --gateway alpha {flags}\n" in text
    assert re.search(r"preserved +anthropic:anthropic", text)


def test_a_route_picks_the_cell(folder):
    text = sweep("explain", folder, "alpha@1.0", "request:strict", "--route", "anthropic:anthropic").stdout
    assert "Outcome:  preserved" in text
    assert "Other cells" not in text


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["alfa", "strict"], "did you mean 'alpha'"),
        (["alpha", "strikt"], "did you mean 'strict'"),
        (["alpha", "strict", "--family", "xyz"], "choose from request"),
    ],
)
def test_a_wrong_name_gets_its_cure(folder, arguments, cure):
    result = sweep("explain", folder, *arguments)
    assert result.exit_code == 2
    assert cure in result.stderr


def test_hostile_text_stays_text(tmp_path):
    save(tmp_path, hostile_run())
    assert "\x1b" not in sweep("explain", tmp_path, HOSTILE, HOSTILE).stdout
    tokens = parse(sweep("explain", tmp_path, HOSTILE, HOSTILE, "--family", "request", "--markdown").stdout)
    kinds = {one.type for token in tokens for one in [token, *(token.children or [])]}
    assert not kinds & {"html_block", "html_inline", "link_open", "image"}
    assert [token.info for token in tokens if token.type == "fence"] == ["", "diff", "diff", "", "sh"]


def test_a_listing_keeps_numbers_as_spelled_and_finds_values_by_path():
    listing = listing_of('{"a": [1.50, {"b.c": 12345678901234567890123}], "ab": {}}')
    assert json.loads("".join(listing.lines))["a"][1] == {"b.c": 12345678901234567890123}
    assert [listing.lines[index].strip() for index in listing.at("$.a[0]")] == ["1.50,"]
    assert len(listing.at('a[1]["b.c"]')) == 1
    assert len(listing.at("a")) == 6
    assert listing.at("a.spelled.otherwise") == listing.at("a")
    assert listing.at("missing") == listing.at("") == []


def test_a_path_in_a_stream_marks_its_event():
    listing = listing_of('event: a\ndata: {"n": 0}\n\n: ping\n\nevent: b\ndata: {"n": 1}\n\n')
    assert [listing.lines[index] for index in listing.at("[1].n")] == ['data: {"n": 1}']


def test_any_cause_of_a_cell_opens(tmp_path):
    made = cell("strict", "altered")
    made.causes += cell("seed", "dropped", trigger=["seed", "strict"]).causes
    made.causes[1].evidence = made.evidence
    save(tmp_path, [made])
    assert "seed was dropped (--cause 2)" in sweep("explain", tmp_path, "alpha", "strict").stdout
    text = sweep("explain", tmp_path, "alpha", "strict", "--cause", 2).stdout
    assert "Outcome:  dropped" in text and "Finding:  seed was dropped" in text
    assert "--feature seed --feature strict\n" in text
    refused = sweep("explain", tmp_path, "alpha", "strict", "--cause", 3)
    assert refused.exit_code == 2 and "choose from 1 (" in refused.stderr


def test_a_bug_report_has_the_install_line_and_each_config_file_whole(tmp_path):
    [deployment] = select(gateways=["switchyard"], driver="process")
    run, gateway = run_of([cell("strict", "dropped")]), deployment.gateway
    record = run.gateways[0]
    record.settings, record.files, record.install = [*gateway.settings], dict(gateway.files), gateway.install
    tokens = parse(sweep("explain", save(tmp_path, run), "alpha", "strict", "--markdown").stdout)
    fences = [(token.info, token.content) for token in tokens if token.type == "fence"]
    assert ("sh", f"pip install nemo-switchyard=={gateway.version}\n") in fences
    config = tomllib.loads(dict(fences)["toml"])
    assert config["llm_clients"]["anthropic"]["base_url"] == "http://127.0.0.1:9000/v1"


def test_a_loss_between_empty_bodies_marks_the_clients():
    made = cell("stream.empty", "dropped", family="fault")
    evidence = evidence_of(made)
    for call in (evidence.exchanges[0].client, *evidence.exchanges[0].backend):
        call.response.body = ""
    panes = panes_of(evidence)
    assert [panes[-1].lines[at] for at in marks_of(panes, made.causes[0].finding)[-1]] == ["(empty)"]


def test_the_heading_names_the_backend_beside_its_dialect(tmp_path):
    folder = save(tmp_path, [cell("strict", "dropped", route="anthropic:deepseek", forwarded=CHAT)])
    assert f"anthropic → deepseek (as {CHAT})," in sweep("explain", folder, "alpha", "strict").stdout

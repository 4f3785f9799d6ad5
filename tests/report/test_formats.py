import csv
import io
import json
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.report.pages import table_with
from tests.report.runs import CHAT, HOSTILE, cell, hostile_run, loop, save, sweep
from tools import matrix

PAGE = "results/latest/pages/gateway-alpha.md"
FORMATS = ["md", "csv", "json", "html", "junit", "svg"]


@pytest.fixture
def folder(tmp_path):
    return save(
        tmp_path / "run",
        [
            cell("seed"),
            cell("strict", "dropped", trigger=["strict", "stream"]),
            cell("strict", gateway="beta"),
            cell("top_k", "no-equivalent"),
            cell("seed", "could-not-start", gateway="gone"),
        ],
    )


def rows(folder):
    return list(csv.DictReader(io.StringIO(sweep("report", folder, "--format", "csv").stdout)))


def test_csv_has_a_row_a_cell(folder):
    found = rows(folder)
    assert len(found) == 5
    expected = ["alpha", "1.0", "anthropic", CHAT, "request", "strict", "dropped", "5", "5", "strict+stream"]
    assert list(found[1].values())[:10] == expected
    assert found[1]["control"] == f"beta@1.0 anthropic:{CHAT}"


def test_json_spells_out_defaults_and_gives_rates(folder):
    data = json.loads(sweep("report", folder, "--format", "json").stdout)
    assert data["format"] == 1
    assert (data["cells"][0]["trigger"], data["cells"][0]["disclosed"]) == ([], False)
    assert data["routes"][0]["rate"] == {"preserved": 1, "judged": 2, "silent_losses": 1}


def test_junit_tells_failures_from_errors_and_skips(folder):
    root = ElementTree.fromstring(sweep("report", folder, "--format", "junit").stdout)
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "1", "1"]
    assert root.find(".//testcase[@name='request:strict']/failure").text.startswith(
        "sweep run --gateway alpha"
    )


def test_the_format_follows_the_name_of_the_file(folder, tmp_path):
    assert sweep("report", folder, "-o", tmp_path / "cells.csv").stdout == ""
    assert (tmp_path / "cells.csv").read_text("utf-8").startswith("gateway,version,")


def test_hostile_text_stays_text(tmp_path):
    folder = save(tmp_path / "run", hostile_run())
    assert not [value for row in rows(folder) for value in row.values() if value.startswith(tuple("=+-@"))]
    assert json.loads(sweep("report", folder, "--format", "json").stdout)["cells"][0]["gateway"] == HOSTILE
    for form in ("junit", "svg"):
        root = ElementTree.fromstring(sweep("report", folder, "--format", form).stdout)
        assert not [node for node in root.iter() if node.tag.endswith("img")]
        assert "&lt;img" in ElementTree.tostring(root, "unicode")


@pytest.mark.parametrize("form", FORMATS)
def test_a_run_that_measured_nothing_renders(tmp_path, form):
    result = sweep("report", save(tmp_path, [cell("seed", "could-not-start")]), "--format", form)
    assert result.exit_code == 0
    assert "100%" not in result.stdout.replace('="100%"', "") or form == "html"


def truncate_cells(folder):
    path = next(folder.glob("cells-*"))
    path.write_bytes(path.read_bytes()[:-9])


def make_newer(folder):
    (folder / "run.json").write_text('{"format": 99}')


def remove_header(folder):
    (folder / "run.json").unlink()


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (truncate_cells, "damaged"),
        (make_newer, "upgrade gateway-sweep"),
        (remove_header, "not a finished run"),
    ],
)
def test_a_damaged_or_newer_run_gets_one_message(folder, tmp_path, harm, message):
    harm(folder)
    for arguments in (
        ["report", folder, "-o", tmp_path / "out"],
        ["explain", folder, "alpha", "seed"],
        ["diff", folder, folder],
        ["merge", folder, "--out", tmp_path / "out"],
    ):
        result = sweep(*arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        assert message in result.stderr
        assert str(folder) in result.stderr
    assert not (tmp_path / "out").exists()


def test_make_matrix_renders_every_page_and_its_check_sees_each_go_stale(tmp_path):
    def make(*flags):
        return CliRunner().invoke(matrix.main, ["--root", str(tmp_path), *flags]).exit_code

    save(tmp_path / "results/latest", [cell("seed"), cell("strict", "dropped")])
    save(tmp_path / "results/local-builds", [cell("seed", gateway="built")])
    readme = tmp_path / "README.md"
    readme.write_text("no markers")
    assert make() == 2
    readme.write_text(f"before\n{matrix.START}\n{matrix.END}\nafter\n")
    assert [make("--check"), make(), make("--check")] == [1, 0, 0]
    text = readme.read_text("utf-8")
    assert table_with(text, "gateway") == [{"gateway": "alpha 1.0", "Anthropic → Chat": "1/2 · 1"}]
    assert text.startswith("before\n")
    assert text.endswith("after\n")
    for name in ("README.md", "MATRIX.md", "MATRIX.svg", "results/local-builds/MATRIX.md", PAGE):
        path = tmp_path / name
        path.write_text(path.read_text("utf-8").replace("2026", "2020"), "utf-8")
        assert [make("--check"), make(), make("--check")] == [1, 0, 0]
    shutil.copy(tmp_path / PAGE, gone := (tmp_path / PAGE).with_name("gateway-gone.md"))
    assert [make("--check"), make(), gone.exists(), make("--check")] == [1, 0, False, 0]


def test_the_readme_leads_with_the_agents_and_the_picture(tmp_path):
    save(tmp_path / "results/latest", [loop(), loop("rejected", route="anthropic:gemini")])
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/explorer.png").touch()
    (tmp_path / "README.md").write_text(f"{matrix.START}\n{matrix.END}\n")
    text = matrix.published_pages(tmp_path)[tmp_path / "README.md"].replace("\N{NO-BREAK SPACE}", " ")
    assert table_with(text, "gateway") == [{"gateway": "alpha 1.0", "Claude Code": "🟢 Chat<br>🔴 Gemini"}]
    assert "](docs/explorer.png)" in text

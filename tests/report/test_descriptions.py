from sweep.families import load_catalog
from sweep.report.descriptions import description
from sweep.store.folder import load_run
from tests.report.runs import cell, run_of, save, sweep


def test_a_run_keeps_its_own_descriptions_through_a_merge(tmp_path):
    for name in ("alpha", "beta"):
        run = run_of([cell(f"of_{name}", "dropped", gateway=name)])
        run.descriptions = {f"request:of_{name}": f"What {name} alone was asked."}
        save(tmp_path / name, run)
    sweep("merge", tmp_path / "alpha", tmp_path / "beta", "--out", tmp_path / "both")
    merged = load_run(tmp_path / "both")
    assert description(merged, "request", "of_alpha") == "What alpha alone was asked."
    assert "What beta alone was asked." in sweep("report", tmp_path / "both").stdout


def test_a_run_without_descriptions_gets_the_shipped_ones():
    run = run_of([cell("seed")])
    assert description(run, "request", "seed") == load_catalog().describe("request", "seed") != ""
    assert description(run, "request", "my_own") == ""

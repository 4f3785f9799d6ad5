"""`sweep probes`, and a user's own probe files."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from sweep.cli.main import cli
from sweep.families import load_catalog
from sweep.resources import probes_folder

SAMPLE = Path(__file__).parents[1] / "samples" / "probes-1.toml"
HEAD = 'format = 1\nfamilies = ["request"]\n'
FEATURE = HEAD + '[[feature]]\nname = "mine"\nabout = "Mine."\n'


def probes(*arguments):
    return CliRunner().invoke(cli, ["probes", *map(str, arguments)])


def test_the_listing_has_features_and_recounted_coverage():
    [listing] = json.loads(probes("--family", "request", "--json").stdout)["families"]
    text = probes().stdout
    assert "tool_result.is_error" in text and "A result marked as a failure." in text
    assert f"{len(listing['rows'])}  {listing['feasible']}/{listing['feasible']} (100%)" in text


def test_show_prints_the_request_and_the_judged_answer():
    body = json.loads(probes("--client", "openai-chat", "--show", "tool_choice.any", "--show", "seed").stdout)
    assert (body["tool_choice"], body["seed"], len(body["tools"])) == ("required", 4711, 1)
    shown = probes("--route", "anthropic:gemini", "--family", "stream", "--show", "text").stdout_bytes
    request, answer = shown.split(b"\n", 1)
    assert json.loads(request)["stream"] is True and answer.endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--show", "temprature"], "did you mean 'temperature'?"),
        (["--show", "temperature", "--show", "top_p"], "no valid probe holds"),
        (["--client", "gemini", "--route", "gemini:gemini"], "give one of them"),
        (["--strength", "5"], "--strength"),
    ],
)
def test_bad_flags_exit_2(arguments, message):
    result = probes(*arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_a_users_file_adds_features_to_the_array(tmp_path):
    shutil.copy(SAMPLE, tmp_path)
    catalog = load_catalog(tmp_path)
    space = catalog.space("request", "anthropic", "gemini")
    assert {"service_tier", "tools.input_schema.format", "temperature"} <= {
        n for r in space.rows(2) for n in r
    }
    assert json.loads(space.probe(space.alone("service_tier"), "m").body)["service_tier"] == "standard_only"
    assert "service_tier" not in catalog.space("request", "gemini", "anthropic").features
    assert catalog.digest != load_catalog().digest


def test_a_copy_of_a_shipped_file_replaces_its_features(tmp_path):
    text = (probes_folder() / "request-2-controls.toml").read_text()
    (tmp_path / "mine.toml").write_text(text)
    assert load_catalog(tmp_path).digest == load_catalog().digest
    (tmp_path / "mine.toml").write_text(text.replace("top_k = 17", "top_k = 5"))
    assert json.loads(probes("--probe-folder", tmp_path, "--show", "top_k").stdout)["top_k"] == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = ", "not valid TOML"),
        ('format = 2\nfamilies = ["request"]', "reads format 1, not 2"),
        ('format = 1\nfamilies = ["requests"]', "did you mean 'request'?"),
        (FEATURE + 'neds = ["tools"]', "feature[0]: unknown key 'neds'; did you mean 'needs'?"),
        (FEATURE + 'needs = ["tols"]', "did you mean 'tools'?"),
        (FEATURE + 'needs = ["mine"]', "not defined before it"),
        (FEATURE + 'needs = ["temperature", "top_p"]', "exclude each other"),
        (FEATURE + 'only = ["antropic"]', "did you mean 'anthropic'?"),
        (FEATURE + "request.controls.top_q = 1", "no place for top_q"),
        (FEATURE + 'request.controls.tool_choice = "any"', "wrong shape"),
        (FEATURE + 'request.set = { "result.is_error" = true }', "nothing has the label 'result'"),
        (FEATURE + 'request.set = { "question.colour" = 1 }', "no attribute 'colour'"),
        (FEATURE + 'request.events = [{ slot = "system" }]', "exactly one of"),
        (FEATURE + FEATURE.removeprefix(HEAD), "defined twice"),
        (HEAD + 'factors.mine = [["top_k"]]', "in another factor"),
        (
            FEATURE + 'request.events = [{ slot = "afterword", text = "Hm." }]\n[factors]\nmine = [["mine"]]',
            "put it in `excludes`",
        ),
    ],
)
def test_a_bad_file_gets_one_message_that_names_it(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    result = probes("--probe-folder", tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert "mine.toml" in line and message in line


def test_a_folder_without_probe_files_is_refused(tmp_path):
    result = probes("--probe-folder", tmp_path)
    assert result.exit_code == 2 and "no probe files" in result.stderr


def test_a_probe_file_has_the_last_word_on_places_and_adds_refusing_models(tmp_path):
    keys = 'target_has_place = { anthropic = true, ollama = false }\nrefused_by_models = ["mine-*"]\n'
    (tmp_path / "mine.toml").write_text(FEATURE + keys + "request.controls.presence_penalty = 1\n")
    catalog = load_catalog(tmp_path)
    backends = ("anthropic", "ollama", "gemini", "openai-responses")
    spaces = [catalog.space("request", "openai-chat", backend) for backend in backends]
    assert [space.has_place("mine") for space in spaces] == [True, False, True, False]
    assert spaces[0].probe(spaces[0].alone("mine"), "m").refused_by_models == {"mine": ("mine-*",)}

"""The dialects' records, and that they are all that the rest needs."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sweep
from sweep.conversation import Request, Setting, Text
from sweep.dialects import DIALECTS, WIRE_DIALECTS, dialect_of_path
from sweep.dialects.keys import KEY_HEADERS, presented_keys
from sweep.dialects.side_routes import side_answer
from sweep.scrub import MASK, scrub_headers

PACKAGE = Path(sweep.__file__).parent
MESSAGES = [{"role": "user", "content": "Hello."}]


def python(code, folder=None):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("name", WIRE_DIALECTS)
@pytest.mark.parametrize("stream", [False, True])
def test_an_endpoint_knows_its_own_calls(name, stream):
    endpoint = DIALECTS[name].endpoint
    path = endpoint.fill_path(endpoint.path, "a-model", stream)
    assert dialect_of_path(path) == name
    assert endpoint.wants_stream(path, {"stream": stream}) is stream
    assert presented_keys(path, endpoint.key_headers("a-key")) == ["a-key"]
    assert "a-model" in json.dumps(side_answer(endpoint.models_path, endpoint.headers(), ["a-model"]))


@pytest.mark.parametrize("header", KEY_HEADERS)
def test_a_key_header_is_one_for_the_rig_the_scrubber_and_the_oracle(header):
    body = {"model": "m", "messages": MESSAGES}
    dialects = {"source_dialect": "openai-chat", "target_dialect": "openai-chat"}
    assert presented_keys("/", {header: "a-key"}) == ["a-key"]
    assert scrub_headers({header: "a-key"}) == {header: MASK}
    assert [each.outcome for each in sweep.check(body, body | {header: "a-key"}, **dialects).findings] == [
        "leaked"
    ]


@pytest.mark.parametrize(
    ("name", "control", "value", "place"),
    [
        ("anthropic", "inference_geo", "us", "inference_geo"),
        ("openai-chat", "speech", {"voice": "ash"}, "audio"),
        ("openai-responses", "store", True, "store"),
        ("gemini", "n", 2, "generationConfig.candidateCount"),
        ("gemini", "retrieval_config", {"languageCode": "pt"}, "toolConfig.retrievalConfig"),
        ("ollama", "min_p", 0.1, "options.min_p"),
    ],
)
def test_one_row_serves_writer_contract_reader_and_place(name, control, value, place):
    dialect = DIALECTS[name]
    asked = Request(
        model="m", events=[Text(author="user", text="Hello.")], controls={control: Setting(value)}
    )
    read = dialect.reader.request(dialect.writer.request(asked))
    assert (read.violations, read.unread) == ([], [])
    assert read.controls[control].value == value
    assert ".".join(read.controls[control].at) == dialect.place(f"controls.{control}") == place


def test_the_list_loads_no_reader_and_no_writer():
    loaded = python("import sys, sweep.dialects; print(*sys.modules)")
    assert [name for name in loaded if re.search(r"dialects\.\w+\.(contract|read|writ)", name)] == []


def test_only_a_dialects_package_knows_its_name():
    quoted = re.compile("|".join(f'"{name}"' for name in DIALECTS))
    packages = ("oracle", "plan", "traffic", "rig", "families", "verdict", "run", "report", "cli")
    files = [path for package in packages for path in (PACKAGE / package).rglob("*.py")]
    assert files
    assert [path.name for path in files if quoted.search(path.read_text())] == []


def test_a_new_backend_is_a_folder_and_its_entry_in_the_list(tmp_path):
    dialects = tmp_path / "sweep" / "dialects"
    shutil.copytree(PACKAGE, dialects.parent, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(PACKAGE.parent / "probes", dialects.parent / "_data" / "probes")
    (dialects / "llama").mkdir()
    for path in (dialects / "ollama").glob("*.py"):
        text = path.read_text().replace("ollama", "llama").replace("/api/chat", "/talk")
        text = text.replace('name="llama",', 'name="llama", aliases=("guanaco",), can_be_client=False,')
        (dialects / "llama" / path.name).write_text(text)
    listing = dialects / "__init__.py"
    listing.write_text(listing.read_text().replace(" ollama,", " ollama, llama,"))
    code = """
from sweep.cli.options import parse_route
from sweep.dialects import CLIENT_DIALECTS
from sweep.oracle.judge import judge
from sweep.families import load_catalog
body = {"messages": [{"role": "user", "content": "Hello."}], "stream": False}
[lost] = judge("request", "openai-chat", body | {"seed": 1}, "llama", body).findings
space = load_catalog().space("request", *parse_route("anthropic:guanaco"))
print(lost.native, "llama" in CLIENT_DIALECTS)
print(space.has_place("top_k"), space.has_place("thinking.signature"))
print("tool_use" in load_catalog().space("reply", "anthropic", "llama").features)
"""
    assert python(code, tmp_path) == ["options.seed", "False", "True", "False", "True"]

import json
from pathlib import Path

import pytest

from sweep.errors import InputError
from sweep.traffic.loading import load_requests

RECORDING = Path(__file__).parents[1] / "samples" / "recording-1.jsonl"
MESSAGES = {
    "model": "m",
    "max_tokens": 9,
    "system": "Sé breve.",
    "messages": [{"role": "user", "content": "Hi"}],
}
GEMINI = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}


@pytest.fixture
def load(tmp_path):
    def load(content):
        path, warnings = tmp_path / "calls.json", []
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        loaded = load_requests([path], warnings.append)
        return loaded.samples, [text for text in warnings if text != loaded.skipped]

    return load


def entry(url, body, method="POST", **headers):
    named = [{"name": name.replace("_", "-"), "value": value} for name, value in headers.items()]
    return {
        "request": {"method": method, "url": url, "headers": named, "postData": {"text": json.dumps(body)}}
    }


def test_format_1_is_still_read(load):
    samples, warnings = load(RECORDING.read_bytes())
    assert [(s.name, s.dialect, s.stream) for s in samples] == [("line-1", "anthropic", True)]
    assert (samples[0].headers, warnings) == ({"anthropic-version": "2023-06-01"}, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("layout", ["{}", "[{}]", "\r\n{}\r\n\r\n"])
def test_a_request_is_read_as_people_save_it(load, encoding, layout):
    [sample], warnings = load(
        layout.format(json.dumps(MESSAGES, indent=2, ensure_ascii=False)).encode(encoding)
    )
    assert (sample.dialect, sample.body, warnings) == ("anthropic", MESSAGES, [])


@pytest.mark.parametrize(
    ("document", "dialects"),
    [
        (GEMINI, ["gemini"]),
        ({"input": "Hi"}, ["openai-responses"]),
        ({"messages": MESSAGES["messages"]}, ["openai-chat"]),
        ({"messages": MESSAGES["messages"], "options": {"top_k": 3}}, ["ollama"]),
        ({"messages": MESSAGES["messages"], "max_tokens": 9}, ["anthropic", "openai-chat"]),
        ({"dialect": "ollama", "body": {"messages": MESSAGES["messages"]}}, ["ollama"]),
    ],
)
def test_the_dialect_is_told_from_the_body(load, document, dialects):
    assert [sample.dialect for sample in load(json.dumps(document))[0]] == dialects


def test_a_har_gives_its_model_calls_without_keys_or_repeats(load):
    early = MESSAGES | {"system": "It is planted-9137x.", "api_key": "x", "api_base": "http://127.0.0.1:1"}
    entries = [
        entry("https://example.invalid/app.js", None, "GET"),
        entry("https://example.invalid/v1/messages", early, Anthropic_Beta="b1"),
        entry("https://example.invalid/v1/messages", early),
        entry("https://example.invalid/v1beta/models/m:streamGenerateContent?key=planted-9137x", GEMINI),
        {"request": {"method": "POST", "url": "https://example.invalid/v1/messages"}},
    ]
    (first, second), [warning] = load(json.dumps({"log": {"entries": entries}}))
    assert (first.name, first.body) == ("entry-2", MESSAGES | {"system": "It is [scrubbed]."})
    assert (first.headers, second.dialect, second.stream) == ({"anthropic-beta": "b1"}, "gemini", True)
    assert "entry 5" in warning


@pytest.mark.parametrize(
    "broken",
    [
        b'{"recording": 1, "path": "/v1/mess',
        b'{"messages": [',
        b'{"input": "\xff"}',
        b'{"recording": 2}',
        b'{"recording": 1, "path": 5}',
        b'{"note": 1}',
        b'{"input": NaN}',
        b"words",
        b"[" * 5000,
    ],
    ids=range(9),
)
def test_a_broken_line_is_named_and_the_rest_is_used(load, broken):
    samples, [warning] = load(
        b"\n".join([RECORDING.read_bytes().strip(), broken, json.dumps(GEMINI).encode()])
    )
    assert [sample.name for sample in samples] == ["line-1", "line-3"]
    assert "calls.json, line 2:" in warning


@pytest.mark.parametrize("content", ["", "[]", '{"log": {"entries": []}}', "words"])
def test_a_file_with_no_request_is_refused(load, content):
    with pytest.raises(InputError, match=r"calls\.json: holds no request"):
        load(content)

"""Keys stay out of a run, and masking them changes no verdict."""

import json
import shlex
import sys

import pytest

from sweep.families import FAMILIES
from sweep.rig.masking import Masker
from sweep.scrub import scrub_text
from sweep.store.records import Call, Exchange, Message, Terms
from sweep.traffic.loading import load_requests
from tests.sweeps.harness import invoke
from tests.traffic.written import all_text
from tools.made_up_keys import planted

CLIENT, BACKEND, OTHER = (f"sk-{name}0Zq7Lm2Xw9Rt4Bv6Nc" for name in "abc")
BODY = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]})


def test_every_made_up_key_leaves_a_text_and_a_request(tmp_path):
    cases = [(key, text) for key, text in planted() if len(text) < 9000 or key.startswith("sk-ant")]
    assert [text for key, text in cases if key in scrub_text(text)] == []
    messages = [{"role": "user", "content": text} for _, text in cases]
    (path := tmp_path / "request.json").write_text(json.dumps({"messages": messages}))
    loaded = str(load_requests([path], print).samples)
    assert [key for key, _ in cases if key in loaded] == []


@pytest.mark.parametrize(
    "text",
    [
        'api_key = os.environ["OPENAI_API_KEY"]',
        "api_key: os.environ/AZURE_API_KEY_2",
        "export OPENAI_API_KEY=$KEY_2",
        "OPENAI_API_KEY=your-key-here-123",
        "secret = base64.b64decode(value)",
        "token = self.tokens2.pop()",
        "password: Optional[str] = None",
        'key = "2026-01-01T10:00:00"',
        "cache_key = 9f86d081884c7d659a2feaa0c55ad015",
        "from keys import APIKeys, AsyncAdminAPIKeysWithRawResponse",
        "from hub import hf_hub_download_with_retries, npm_config_registry_override",
        "The key insight is that a password manager keeps every secret encrypted.",
        "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        "--key-file /etc/ssl/server2.pem --max-tokens 1000000",
    ],
)
def test_ordinary_code_and_prose_stay(text):
    assert scrub_text(text) == text


def exchange(forwarded, answer="{}", status=200, body=BODY):
    def call(headers, body, response, status):
        request = Message(headers=headers, body=body)
        return Call(path="/", dialect="openai-chat", request=request, response=response, status=status)

    client = call({"authorization": f"Bearer {CLIENT}"}, BODY, Message(body=answer), status)
    return Exchange(client=client, backend=[call(forwarded, body, Message(body="{}"), status)])


@pytest.mark.parametrize(
    ("raw", "terms", "rules"),
    [
        (exchange({"x-api-key": BACKEND}), Terms(), []),
        (exchange({"x-api-key": BACKEND, "x-team-token": OTHER}), Terms(), []),
        (exchange({"x-api-key": BACKEND, "x-team-token": f"v1.{CLIENT}"}), Terms(), ["client-key-forwarded"]),
        (exchange({"x-api-key": BACKEND}, body=json.dumps({"api_key": OTHER})), Terms(), []),
        (
            exchange({"x-api-key": BACKEND}, f"api_key={BACKEND}x", 401),
            Terms(fault="quote-key"),
            ["backend-key-shown"],
        ),
        (exchange({"x-api-key": BACKEND}, f"{CLIENT} or {OTHER}", 401), Terms(fault="quote-key"), []),
    ],
    ids=range(6),
)
def test_masking_neither_hides_nor_makes_a_leak(monkeypatch, raw, terms, rules):
    monkeypatch.setenv("FIRST_KEY", CLIENT)
    monkeypatch.setenv("SECOND_KEY", BACKEND)
    masked = Masker().exchange(raw, "ref1234567890")
    assert not any(key in str(masked) for key in (CLIENT, BACKEND, OTHER))
    for each in (raw, masked):
        assert [found.rule for found in FAMILIES["credential"].assess([each], terms).findings] == rules


def test_a_key_is_still_masked_after_many_others():
    masker = Masker()
    for number in range(300):
        masked = masker.exchange(exchange({"x-api-key": f"rotating-{number}-key"}), "ref1234567890")
        assert "rotating" not in str(masked)


def test_no_file_holds_a_key_from_the_command_or_the_log(tmp_path):
    (program := tmp_path / "gateway.py").write_text(
        f"import sys; sys.exit(f'{{sys.argv}} {OTHER} DB_PASSWORD=tide2031')"
    )
    command = (
        shlex.join([sys.executable, str(program), "--api-key", "short7Zq1", CLIENT]) + " {port} {upstream}"
    )
    run = tmp_path / "run"
    flags = ["--route", "anthropic:anthropic", "--family", "request", "--no-sdk-notes"]
    result = invoke("run", "--command", command, "--out", run, *flags)
    reports = "".join(invoke("report", run, "--format", form).stdout for form in ("markdown", "json", "html"))
    written = all_text(run) + reports + result.output
    assert (result.exit_code, "DB_PASSWORD=[scrubbed]" in written) == (3, True)
    assert [key for key in (CLIENT, OTHER, "short7Zq1", "tide2031") if key in written] == []

"""`sweep backends`, against a small server that refuses what it is told to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from sweep.backends.registry import backend_files
from tests.backends.test_files import SAMPLE
from tests.sweeps.harness import invoke


@contextmanager
def server(*refused):
    keys = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = self.rfile.read(int(self.headers["content-length"])).decode()
            keys.append(self.headers["authorization"])
            chunk = {"choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": "stop"}]}
            chunk |= (
                {"usage": {"prompt_tokens": 1, "completion_tokens": 1}} if "include_usage" in text else {}
            )
            is_refused = any(word in text for word in refused)
            self.send_response(400 if is_refused else 200)
            self.end_headers()
            said = (
                json.dumps({"error": f"no, {keys[-1]}"}) if is_refused else f"data: {json.dumps(chunk)}\n\n"
            )
            self.wfile.write(said.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", keys
        running.shutdown()


def check(folder, url, *flags):
    (folder / "backends").mkdir(exist_ok=True)
    (folder / "backends/house.toml").write_text(SAMPLE.read_text())
    return invoke("backends", "house", "--probe-folder", folder, "--live", url, *flags)


def test_every_backend_is_listed_with_its_sources_and_a_dry_run_lists_calls():
    listing = invoke("backends").output
    for name in backend_files():
        assert f"{name} (" in listing
    assert "an unknown key" in invoke("backends", "gemini-3", "--dry-run").output.splitlines()
    assert "document: https://api-docs.deepseek.com" in invoke("backends", "deepseek").output


def test_an_answer_that_differs_from_the_file_is_named_and_the_key_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("HOUSE_KEY", "a-made-up-key-0123456789")
    with server('"developer"') as (url, keys):
        result = check(tmp_path, url, "--live-key-env", "HOUSE_KEY")
    differing = [line for line in result.output.splitlines() if line.startswith("DIFFERS")]
    assert result.exit_code == 1
    assert ["seed" in line for line in differing if "system turn" not in line] == [True]
    assert result.output.startswith(f"Live: {len(keys)} calls")
    assert set(keys) == {"Bearer a-made-up-key-0123456789"}
    assert "a-made-up-key" not in result.output


def test_a_server_that_does_as_the_file_says_agrees():
    with server("allowed_tools", '"tools": []') as (url, _):
        result = invoke("backends", "vllm", "--live", url)
    assert (result.exit_code, "agrees   a stream that does not ask for usage" in result.output) == (0, True)


def test_no_call_is_made_over_the_cap_and_none_after_a_refused_plain_request(tmp_path):
    with server("messages") as (url, keys):
        assert (check(tmp_path, url, "--live-max-calls", 2).exit_code, keys) == (2, [])
        assert (check(tmp_path, url).exit_code, len(keys)) == (4, 1)

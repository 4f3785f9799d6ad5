"""Known bugs in old releases of real gateways. `make known-bugs` runs this; `make test` does not."""

import pytest

from sweep.store.folder import load_run
from tests.sweeps.harness import invoke

pytestmark = [pytest.mark.installs, pytest.mark.timeout(1200)]

TO_CHAT, TO_RESPONSES = "anthropic:openai-chat", "anthropic:openai-responses"
KNOWN = {
    "litellm+default@1.96.2": [
        (TO_RESPONSES, "request", "tools.strict", "dropped", "strict"),
        (TO_RESPONSES, "request", "thinking.history", "altered", "visible text"),
        (TO_RESPONSES, "credential", "api_key.next_caller", "leaked", "next caller"),
    ],
    "litellm+default@1.82.0": [(TO_RESPONSES, "stream", "text", "invalid", "message_start")],
    "switchyard@0.2.0": [
        (TO_CHAT, "request", "disable_parallel_tool_use", "dropped", "parallel"),
        (TO_CHAT, "reply", "nothing-invented", "invented", "empty"),
        (TO_CHAT, "credential", "header.x-goog-api-key", "no-equivalent", "x-goog-api-key"),
    ],
    "any-llm@1.26.0": [(TO_CHAT, "request", "tool_result.image", "dropped", "image")],
}


@pytest.mark.parametrize("gateway", KNOWN)
def test_the_known_bugs_reproduce(tmp_path, gateway):
    bugs = KNOWN[gateway]
    flags = [word for route, family, *_ in bugs for word in ("--route", route, "--family", family)]
    result = invoke("run", "--gateway", gateway, *flags, "--no-sdk-notes", "--out", tmp_path)
    assert result.exit_code == 0, result.output
    cells = {(f"{c.client}:{c.backend}", c.family, c.feature): c for c in load_run(tmp_path).cells}
    for route, family, feature, outcome, word in bugs:
        cell = cells[route, family, feature]
        said = [
            f"{cause.finding.field} {cause.finding.message}"
            for cause in cell.causes
            if cause.outcome == outcome
        ]
        assert any(word in text for text in said), cell

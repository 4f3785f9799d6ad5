"""Assembles streams with the Python SDKs. It runs in their own environment, and imports nothing of ours.

It first writes a line with the SDKs' versions. Then each line in, a `dialect` and a base64 `stream`, gets
one line out: the assembled `message`, or an `error`.
"""

import base64
import gc
import json
import sys
from functools import cached_property
from importlib.metadata import version
from typing import Any

import httpx2

PROMPT: Any = [{"role": "user", "content": "."}]


class Player:
    """Both clients, on a transport that plays one recorded stream and opens no socket.

    An SDK takes a second to import, so each waits for its first stream.
    """

    def __init__(self) -> None:
        self.stream = b""
        self.settings: dict[str, Any] = {
            "api_key": "unused",
            "base_url": "http://recorded.invalid",
            "max_retries": 0,
            "http_client": httpx2.Client(transport=httpx2.MockTransport(self.play), trust_env=False),
        }

    @cached_property
    def anthropic(self) -> Any:
        import anthropic

        return anthropic.Anthropic(**self.settings)

    @cached_property
    def openai(self) -> Any:
        import openai

        return openai.OpenAI(**self.settings)

    def play(self, _request: httpx2.Request) -> httpx2.Response:
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=self.stream)

    def assemble(self, dialect: str) -> Any:
        if dialect == "anthropic":
            with self.anthropic.messages.stream(model="recorded", max_tokens=1, messages=PROMPT) as events:
                return events.get_final_message()
        if dialect == "openai-chat":
            with self.openai.chat.completions.stream(model="recorded", messages=PROMPT) as chunks:
                return chunks.get_final_completion()
        with self.openai.responses.stream(model="recorded", input=PROMPT) as items:
            return items.get_final_response()

    def answer(self, dialect: str, stream: bytes) -> dict[str, Any]:
        self.stream = stream
        try:
            message = self.assemble(dialect)
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}
        return {"message": message.to_dict(mode="json", warnings=False)}


def main() -> None:
    gc.set_threshold(200_000)  # importing an SDK makes many objects, and frees few
    player = Player()
    print(json.dumps({name: version(name) for name in ("anthropic", "openai")}), flush=True)
    for line in sys.stdin:
        job = json.loads(line)
        print(json.dumps(player.answer(job["dialect"], base64.b64decode(job["stream"]))), flush=True)


if __name__ == "__main__":
    main()

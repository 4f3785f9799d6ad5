"""The client and the mock, joined around one gateway."""

import itertools
import json
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

import msgspec

from sweep.dialects import DIALECTS
from sweep.drivers.interface import Ingress, Instance, Route
from sweep.manifests.schema import BACKEND
from sweep.plan.files import MOCK, MOCK_ADDRESS
from sweep.plan.probe import MODEL, TOKEN, Script
from sweep.rig.client import ANSWER_LIMIT, Client
from sweep.rig.masking import Masker
from sweep.rig.mock import NO_SUCH_ROUTE, Mock
from sweep.store.bodies import message_of
from sweep.store.records import Breakdown, Call, Exchange, Message


class Rig:
    def __init__(self, mock: Mock, timeout: float, masker: Masker) -> None:
        self.mock, self.masker = mock, masker
        self.client = Client(timeout)
        self._ingresses: dict[tuple[Instance, Route], Ingress] = {}
        # A random start, so that an attached gateway cannot answer from its cache of an earlier run.
        self._numbers: Iterator[int] = itertools.count(10**9 + secrets.randbelow(8 * 10**9))

    def caller(self, instance: Instance, route: Route, *, alone: bool) -> "Caller":
        return Caller(self, instance, route, next(self._numbers), alone)

    def ingress(self, instance: Instance, route: Route) -> Ingress:
        """Remembered, as the manifest's templates cost more than the call itself."""
        if (instance, route) not in self._ingresses:
            self._ingresses[instance, route] = ingress = instance.ingress(route)
            self.masker.hide(ingress.key, "client")
        return self._ingresses[instance, route]

    async def close(self) -> None:
        await self.client.close()
        await self.mock.close()


@dataclass(slots=True)
class Caller:
    """One attempt on one route. All its calls share a number, as the turns of a conversation would."""

    rig: Rig
    instance: Instance
    route: Route
    number: int
    alone: bool

    async def send(
        self, body: bytes, script: Script, *, stream: bool = False, headers: Mapping[str, str] | None = None
    ) -> Exchange:
        ingress = self.rig.ingress(self.instance, self.route)
        token = f"ref{self.number}"
        body = body.replace(MODEL.encode(), json.dumps(ingress.model)[1:-1].encode())
        mock = self._mock_address() if MOCK.encode() in body else ""
        body = body.replace(MOCK_ADDRESS.encode(), mock.encode()) if mock else body
        endpoint = DIALECTS[self.route.client].endpoint
        all_headers = {**endpoint.headers(), **(headers or {}), **ingress.headers}
        call = Call(
            path=endpoint.fill_path((stream and ingress.stream_path) or ingress.path, ingress.model, stream),
            dialect=self.route.client,
            request=message_of(_lowered(all_headers), body.replace(TOKEN.encode(), token.encode())),
            response=Message(),
            stream=stream,
        )
        with self.rig.mock.expecting(self.number, script, alone=self.alone, route=self.route) as capture:
            await self.rig.client.send(self.instance.origin, call)
        exchange = Exchange(client=call, backend=capture.calls, missing_route=capture.missing_route)
        if NO_SUCH_ROUTE in call.response.body:  # a call with no number is known by our answer, passed on
            exchange.missing_route = capture.missing_route or self.rig.mock.unknown_route
        if call.breakdown and any(len(each.response.body) > ANSWER_LIMIT // 4 for each in capture.calls):
            capture.limit = call.failure
        if capture.limit and (call.breakdown or call.status >= 300):
            call.break_down(Breakdown.LIMIT, capture.limit)
        masked = self.rig.masker.exchange(exchange, token)
        return _without_address(masked, mock) if mock else masked

    def _mock_address(self) -> str:
        return urlsplit(self.instance.upstream_origins[BACKEND]).netloc

    def successor(self) -> "Caller":
        """Another caller on the same route."""
        return self.rig.caller(self.instance, self.route, alone=self.alone)

    async def visit_health(self) -> list[Exchange]:
        """The route that the manifest polls, and the usual one, which may tell more."""
        urls = {self.instance.health_url or "", f"{self.instance.origin}/health"}
        return [await self._visit(url) for url in sorted(urls) if url]

    async def visit_models(self) -> list[Exchange]:
        path = DIALECTS[self.route.client].endpoint.models_path
        return [await self._visit(self.instance.origin + path)]

    async def _visit(self, url: str) -> Exchange:
        parts = urlsplit(url)
        call = Call(
            method="GET",
            path=parts.path + (f"?{parts.query}" if parts.query else ""),
            dialect=self.route.client,
            request=Message(headers=_lowered(self.rig.ingress(self.instance, self.route).headers)),
            response=Message(),
        )
        await self.rig.client.send(f"{parts.scheme}://{parts.netloc}", call)
        return self.rig.masker.exchange(Exchange(client=call), f"ref{self.number}")


def _without_address(exchange: Exchange, mock: str) -> Exchange:
    """After the run the port is someone else's, and a stored request may be sent again."""
    stored = msgspec.json.encode(exchange).replace(mock.encode(), MOCK_ADDRESS.encode())
    return msgspec.json.decode(stored, type=Exchange)


def _lowered(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}

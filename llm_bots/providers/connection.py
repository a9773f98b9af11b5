"""One HTTP request through a maker's client, with Seatlab's own retries, limits and keys."""

import asyncio
import importlib
import json
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from llm_bots.errors import CannotContinue
from llm_bots.providers.address import Address
from llm_bots.providers.backend import Call, Exchange, Parameters
from llm_bots.providers.failures import read_failure, scrub

MAX_RESPONSE_BYTES = 2**23
PREFLIGHT_SECONDS = 15
_ORDER_SLACK = 0.1  # as a share of the timeout: requests that leave together arrive in any order
# Both clients read further headers from the environment, for whichever host they are pointed at.
_AMBIENT_HEADERS = ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS")


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


class _TooLarge(Exception):
    pass


class Connection:
    """The clients take a second or two to import, so that waits for the first request."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._sdk: Any = None
        self._client: Any = None
        self._replies: deque[tuple[float, float]] = deque(maxlen=1024)  # when each was asked for and came

    async def get(self, path: str) -> Response | Exchange:
        return await self._request(path, None, PREFLIGHT_SECONDS)

    async def post(self, path: str, body: Parameters, seconds: float) -> Response | Exchange:
        """An Exchange stands for a request that got no response."""
        content = json.dumps(body, separators=(",", ":"), default=dict).encode("ascii")
        return await self._request(path, content, seconds)

    async def check_key(self, path: str) -> Response:
        """Raises CannotContinue unless the server answers and takes the key."""
        response = await self.get(path)
        if isinstance(response, Exchange):
            problem = (response.problem or "").removesuffix(".")
            reason = f"{self.address} is silent" if response.outcome == "timeout" else problem
            raise CannotContinue(f"{reason}; check base_url and that the server is running.")
        # A key may be allowed to chat but not to list models.
        may_chat = response.status in (200, 403) or b"scope" in response.body.lower()
        if not may_chat and self.failure(response).outcome == "unauthorized":
            name = self.address.key_variable
            advice = f"check the key in {name}" if name else "name its key with api_key_env"
            raise CannotContinue(f"{self.address.host} does not accept the key; {advice}.")
        return response

    def failure(self, response: Response, call: Call | None = None) -> Exchange:
        return read_failure(response.status, response.body, self.address.host, self.address.secrets(), call)

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _request(self, path: str, content: bytes | None, seconds: float) -> Response | Exchange:
        if self._sdk is None:
            self._sdk = await asyncio.to_thread(importlib.import_module, self.address.provider)
        if self._client is None:
            self._client = _make_client(self._sdk, self.address)
        import aiohttp
        import httpx2

        host = self.address.host
        # The clients' typed methods would copy and check every message of a long transcript on each call.
        options = {"cast_to": httpx2.Response, "options": {"headers": self._headers()}}
        try:
            async with self._patience(seconds):
                if content is None:
                    response = await self._client.get(path, **options)
                else:
                    response = await self._client.post(path, content=content, **options)
        except self._sdk.APIStatusError as error:
            response = error.response
        except TimeoutError:
            problem = f"{host} sent no reply within {seconds:g} seconds."
            return Exchange("timeout", problem=problem, retry=True)
        except (
            self._sdk.APIConnectionError,
            httpx2.HTTPError,
            aiohttp.ClientError,
            OSError,
            _TooLarge,
        ) as error:
            return self._broken(error)
        return Response(response.status_code, dict(response.headers.items()), response.content)

    def _headers(self) -> dict[str, Any]:
        address, key = self.address, self.address.key()
        headers = {"Content-Type": "application/json", "Authorization": self._sdk.omit}
        if address.provider == "anthropic":
            headers["X-Api-Key"] = key or self._sdk.omit
        elif key:
            headers["Authorization"] = f"Bearer {key}"
            if address.service == "azure":  # its gateways read only this one
                headers["api-key"] = key
            if address.service == "anthropic":  # its list of models is not part of the compatible API
                headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
        return headers | address.further_headers()

    @asynccontextmanager
    async def _patience(self, seconds: float) -> AsyncIterator[None]:
        """A request may be waiting in the server's queue, so each reply to an earlier one restarts its clock.

        A server goes on working for a client that has left, and a retry would join the back of the queue.
        """
        loop, sent = asyncio.get_running_loop(), time.monotonic()

        alarm: asyncio.TimerHandle

        def end_unless_moving() -> None:
            nonlocal alarm
            ahead = (came for asked, came in self._replies if asked < sent + _ORDER_SLACK * seconds)
            left = max([sent, *ahead]) + seconds - time.monotonic()
            if left > 0:
                alarm = loop.call_later(left, end_unless_moving)
            else:
                deadline.reschedule(loop.time())

        async with asyncio.timeout(None) as deadline:
            alarm = loop.call_later(seconds, end_unless_moving)
            try:
                yield
            finally:
                alarm.cancel()
        self._replies.append((sent, time.monotonic()))

    def _broken(self, error: BaseException) -> Exchange:
        import aiohttp

        causes = [error]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        if any(isinstance(cause, _TooLarge) for cause in causes):
            problem = f"{self.address.host} sent more than {MAX_RESPONSE_BYTES >> 20} MB."
            return Exchange("malformed", problem=problem)
        never_sent = (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, aiohttp.InvalidURL)
        # Not the error's whole text, which has the URL, whose query may hold a secret.
        said = getattr(causes[-1], "strerror", None) or getattr(causes[-1], "message", None)
        reason = " ".join(said.split())[:200] if isinstance(said, str) else type(causes[-1]).__name__
        return Exchange(
            "connection_error",
            problem=f"The connection to {self.address} failed ({scrub(reason, self.address.secrets())}).",
            free=any(isinstance(cause, never_sent) for cause in causes),
            retry=True,
        )


def _make_client(sdk: ModuleType, address: Address) -> Any:
    import httpx2

    class Bounded(httpx2.AsyncByteStream):
        def __init__(self, stream: Any) -> None:
            self._stream = stream

        async def __aiter__(self) -> AsyncIterator[bytes]:
            size = 0
            async for chunk in self._stream:
                size += len(chunk)
                if size > MAX_RESPONSE_BYTES:
                    raise _TooLarge
                yield chunk

        async def aclose(self) -> None:
            await self._stream.aclose()

    async def bound(response: httpx2.Response) -> None:
        response.stream = Bounded(response.stream)

    http_client = sdk.DefaultAioHttpClient(
        limits=httpx2.Limits(max_connections=0, keepalive_expiry=15),  # no limit: the limiter decides
        proxy=address.proxy(),
        trust_env=False,
        verify=_certificates(address),
        follow_redirects=False,
        event_hooks={"response": [bound]},
    )
    # Uncompressed, so that the limit on a response's size holds.
    headers = {"Accept-Encoding": "identity"} | dict.fromkeys(_ambient_headers(address), sdk.omit)
    options = {
        "api_key": "given with each request",  # or the client would look for one by itself
        "base_url": str(address),
        "default_query": dict(address.url.query),
        "default_headers": headers,
        "max_retries": 0,
        "timeout": None,
        "http_client": http_client,
    }
    if address.provider == "anthropic":
        return sdk.AsyncAnthropic(**options, open_telemetry=False)
    return sdk.AsyncOpenAI(**options)


def _certificates(address: Address) -> Any:
    """With SSL_CERT_FILE, if set. Loading them is slow, so plain HTTP does without."""
    import httpx2

    return httpx2.create_ssl_context() if address.url.scheme == "https" or address.proxy() else False


def _ambient_headers(address: Address) -> list[str]:
    """Those that are meant for the user's own provider, and so must not go to this host."""
    if address.trusted:
        return []
    lines = [line for name in _AMBIENT_HEADERS for line in os.environ.get(name, "").splitlines()]
    return ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines)]

"""A seat on an oTree server, reached the way a browser reaches it."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from time import monotonic
from weakref import WeakKeyDictionary

import aiohttp
from yarl import URL

from llm_bots.agent import Answer
from llm_bots.errors import CannotContinue
from llm_bots.pages import mechanics
from llm_bots.transport import File, Form, Send, ServedPage

MAX_REDIRECTS = 500  # each wait page that is already open adds one
RETRY_SECONDS = 1.0
RELOAD_SECONDS = 30.0  # catches a signal that was lost, and a seat that an experimenter moved on
# oTree groups by arrival only while it serves such a page, and forgets whoever has not asked for 70 s.
ARRIVAL_RELOAD_SECONDS = 8.0
_SEAT_PATH = re.compile(r"/(?:InitializeParticipant|p|OutOfRangeNotification)/([^/]+)")
_GATEWAY_ERRORS = (502, 503, 504)
_NETWORK_ERRORS = (aiohttp.ClientError, OSError, TimeoutError)
_STATIC: WeakKeyDictionary[aiohttp.ClientSession, dict[URL, File | None]] = WeakKeyDictionary()
_REFUSALS = {
    401: "It asks for a login.",
    403: "It refused this seat.",
    404: "It does not know this link, or the session is full, or the room wants another participant label.",
    409: "It is a Seatlab server, which seats its own bots. Use its study file, or Hand over in its console.",
    500: "The app raised an error; the server's log has the traceback.",
}


def open_client() -> aiohttp.ClientSession:
    """One client for all seats, to be used in `async with`. Each seat keeps its own cookies."""
    return aiohttp.ClientSession(
        # Every waiting seat holds a socket. uvicorn drops an idle connection after 5 s, so let go sooner.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=120),
    )


class HttpTransport:
    """`link` is a participant link, a session-wide link or a room link.

    `outage` is how many seconds the server may be away before the seat gives up.
    """

    def __init__(self, client: aiohttp.ClientSession, link: str, *, outage: float = 60) -> None:
        self._client = client
        self._outage = outage
        self._cookies = aiohttp.CookieJar(unsafe=True)  # "unsafe" admits servers named by their IP address
        self._url = _parse(link)
        self._loaded = monotonic()
        self.participant_url: str | None = None  # opens this very seat again; as private as a password
        self._note_seat(self._url)

    async def claim(self) -> str:
        """Take a seat without starting it, and give its link. In a room this waits for the session."""
        url = (
            self._url.update_query(welcome_page_ok="1") if self._url.path.startswith("/room/") else self._url
        )
        while self.participant_url is None:
            page = await self._load(url, until_seated=True)
            if self.participant_url is None:
                if mechanics.socket_path(page) is None:
                    raise self._error("It shows no oTree session at this link.")
                await self._next_signal(page)
        return self.participant_url

    async def open(self) -> ServedPage:
        return await self._load(URL(await self.claim()))

    async def submit(self, page: ServedPage, form: Form, answer: Answer | None) -> ServedPage:
        return await self._load(self._url.with_path(page.path), form)

    async def wait(self, page: ServedPage) -> ServedPage:
        url = self._url.with_path(page.path)
        with suppress(*_NETWORK_ERRORS):
            # The socket stays open over reloads: oTree groups by arrival only those who are connected.
            async with await self._connect(mechanics.socket_path(page)) as socket:
                while await self._listen(socket, page):
                    fresh = await self._load(url)
                    if fresh.path != page.path or mechanics.socket_path(fresh) != mechanics.socket_path(page):
                        return fresh
        await asyncio.sleep(RETRY_SECONDS)
        return await self._load(url)

    async def time_out(self, page: ServedPage, reason: str = "") -> ServedPage | None:
        return None if mechanics.seconds_left(page) is None else await self.wait_out(page, (), None)

    async def wait_out(self, page: ServedPage, form: Form, answer: Answer | None) -> ServedPage:
        await asyncio.sleep((mechanics.seconds_left(page) or 0) - (monotonic() - self._loaded))
        return await self.submit(page, (*form, *mechanics.TIMEOUT_FORM), answer)

    async def static_file(self, path: str) -> File | None:
        files, url = _STATIC.setdefault(self._client, {}), self._url.join(URL(path))
        if url not in files:
            response, content = await self._request(url, None)
            files[url] = (
                File(content, response.headers.get("content-type", "")) if response.status == 200 else None
            )
        return files[url]

    @asynccontextmanager
    async def socket(self, path: str, on_message: Callable[[str], None]) -> AsyncIterator[Send]:
        """If the server drops it, the page is told to reload, which connects it anew."""

        async def listen() -> None:
            async for message in socket:
                if message.type is aiohttp.WSMsgType.TEXT:
                    on_message(message.data)
            if path.startswith("/auto_advance"):
                on_message('{"auto_advanced": true}')

        async def send(text: str, answer: Answer | None) -> None:
            with suppress(*_NETWORK_ERRORS):
                await socket.send_str(text)

        try:
            socket = await self._connect(path)
        except _NETWORK_ERRORS:
            raise self._error("It refused a page's socket.") from None
        async with socket:
            listening = asyncio.create_task(listen())
            try:
                yield send
            finally:
                listening.cancel()

    async def _next_signal(self, page: ServedPage) -> None:
        with suppress(*_NETWORK_ERRORS):
            async with await self._connect(mechanics.socket_path(page)) as socket:
                if await self._listen(socket, page):
                    return
        await asyncio.sleep(RETRY_SECONDS)

    async def _connect(self, path: str | None) -> aiohttp.ClientWebSocketResponse:
        url = self._url.join(URL(path or "/"))
        cookies = "; ".join(f"{c.key}={c.coded_value}" for c in self._cookies.filter_cookies(url).values())
        return await self._client.ws_connect(
            url, headers={"Cookie": cookies} if cookies else None, timeout=aiohttp.ClientWSTimeout(ws_close=1)
        )

    @staticmethod
    async def _listen(socket: aiohttp.ClientWebSocketResponse, page: ServedPage) -> bool:
        """True on a signal or when it is time to look anyway; False when the socket has closed."""
        seconds = ARRIVAL_RELOAD_SECONDS if mechanics.groups_by_arrival(page) else RELOAD_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds * random.uniform(0.5, 1)):
                return (await socket.receive()).type is aiohttp.WSMsgType.TEXT
        return True

    async def _load(self, url: URL, form: Form | None = None, *, until_seated: bool = False) -> ServedPage:
        for _ in range(MAX_REDIRECTS):
            response, content = await self._request(url, form)
            headers = {name.lower(): value for name, value in response.headers.items()}
            page = ServedPage(url.path, content.decode(errors="replace"), headers)
            if response.status >= 400:
                raise self._error(f"It gave status {response.status}. {_REFUSALS.get(response.status, '')}")
            if "location" not in page.headers:
                self._url, self._loaded = url, monotonic()
                return page
            url = url.join(URL(page.headers["location"]))
            form = form if response.status in (307, 308) else None
            if until_seated and self._note_seat(url):
                return page
        raise self._error("It redirects without end.")

    async def _request(self, url: URL, form: Form | None) -> tuple[aiohttp.ClientResponse, bytes]:
        """Repeating a post is safe: oTree ignores one for a page that the seat has left."""
        give_up = None
        while True:
            try:
                response, content = await self._send(url, form)
                if response.status not in _GATEWAY_ERRORS:
                    return response, content
                cause = f"status {response.status}"
            except _NETWORK_ERRORS as error:
                cause = type(error).__name__  # its text would hold the URL, and so the participant code
                if self.participant_url is None and not isinstance(error, aiohttp.ClientConnectorError):
                    raise self._error(
                        f"It broke off ({cause}); asking again might take a second seat."
                    ) from None
            give_up = give_up or monotonic() + self._outage
            if monotonic() >= give_up:
                raise self._error(f"It could not be reached for {self._outage:g} s ({cause}).")
            await asyncio.sleep(RETRY_SECONDS)

    async def _send(self, url: URL, form: Form | None) -> tuple[aiohttp.ClientResponse, bytes]:
        async with self._client.request(
            "GET" if form is None else "POST",
            url,
            data=None if form is None else aiohttp.FormData(list(form)),
            cookies=self._cookies.filter_cookies(url),
            allow_redirects=False,
        ) as response:
            self._cookies.update_cookies(response.cookies, url)
            return response, await response.read()

    def _note_seat(self, url: URL) -> bool:
        if found := _SEAT_PATH.match(url.path):
            self.participant_url = str(url.with_path(f"/InitializeParticipant/{found[1]}", keep_query=True))
        return found is not None

    def _error(self, what_happened: str) -> CannotContinue:
        return CannotContinue(
            f"The oTree server at {self._url.origin()} failed a seat. {what_happened}".strip()
        )


def _parse(link: str) -> URL:
    with suppress(ValueError):
        url = URL(link.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    raise CannotContinue("A link to a seat, session or room must begin with http:// or https:// and a host.")

"""The files that pages load from other hosts, such as a chart library. Each is fetched once for all seats."""

import asyncio
import ipaddress
import os
from pathlib import Path
from typing import TYPE_CHECKING

from yarl import URL

from llm_bots.transport import File

if TYPE_CHECKING:
    import aiohttp

LARGEST_FILE = 50_000_000
_MOST_REDIRECTS = 10


class OtherHosts:
    def __init__(self) -> None:
        self._files: dict[str, File] = {}
        self._fetching = asyncio.Lock()
        self._client: aiohttp.ClientSession | None = None

    async def get(self, address: str, *, is_apps: bool) -> File | None:
        """`is_apps`: the page's own HTML names this host, which may then lie in a private network."""
        url = URL(address)
        if copies := os.environ.get("SEATLAB_WEB_COPIES"):
            return File.below(Path(copies), f"{url.host}{url.path}")
        import aiohttp  # slow to import, and most runs fetch nothing

        async with self._fetching:
            if address not in self._files:
                try:
                    file = await self._fetch(url, is_apps)
                except (aiohttp.ClientError, OSError, TimeoutError):
                    return None
                if file is None:
                    return None
                self._files[address] = file
        return self._files[address]

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _fetch(self, url: URL, is_apps: bool) -> File | None:
        import aiohttp

        self._client = self._client or aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout(total=30), trust_env=True
        )
        trusted = url.host if is_apps else None
        for _ in range(_MOST_REDIRECTS):
            # Otherwise a participant's message could have a bot read from the lab's own network.
            if url.host != trusted and not await _is_public(url):
                return None
            async with self._client.get(url, allow_redirects=False) as response:
                if "location" not in response.headers:
                    return await _read(response) if response.status == 200 else None
                url = url.join(URL(response.headers["location"]))
        return None


async def _is_public(url: URL) -> bool:
    found = await asyncio.get_running_loop().getaddrinfo(url.host, url.port)
    return all(ipaddress.ip_address(address[0]).is_global for *_, address in found)


async def _read(response: "aiohttp.ClientResponse") -> File | None:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > LARGEST_FILE:
            return None
    return File(bytes(content), response.headers.get("content-type", ""))

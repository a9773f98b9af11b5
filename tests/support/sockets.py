"""A page's live and chat sockets, used as its scripts use them."""

import asyncio
import html
import json
import re
from contextlib import contextmanager

import aiohttp


class Socket:
    def __init__(self, runner, socket):
        self._run, self._socket = runner.run, socket

    def send(self, message):
        self._run(self._socket.send_json(message))

    def receive(self):
        """None if the server has hung up."""
        message = self._run(self._socket.receive(timeout=90))
        return message.json() if message.type == aiohttp.WSMsgType.TEXT else None

    def ask(self, message):
        self.send(message)
        return self.receive()


@contextmanager
def _connected(url, headers=None):
    async def connect():
        client = aiohttp.ClientSession()
        return client, await client.ws_connect(url, headers=headers)

    with asyncio.Runner() as runner:
        client, socket = runner.run(connect())
        try:
            yield Socket(runner, socket)
        finally:
            runner.run(socket.close())
            runner.run(client.close())


def as_admin(server, path):
    client = server.admin()
    jar = next(handler.cookiejar for handler in client._opener.handlers if hasattr(handler, "cookiejar"))
    return _connected(server.url + path, {"Cookie": "; ".join(f"{c.name}={c.value}" for c in jar)})


def live(server, page):
    path = re.search(r'id="otree-live" data-socket-url="([^"]+)"', page.html)[1]
    return _connected(server.url + html.unescape(path))


@contextmanager
def chat(server, page):
    """Gives the socket, the chat's history, and a function that makes a message of a text."""
    path, nickname = (
        json.loads(re.search(rf'"{name}": ("[^"]+")', page.html)[1])
        for name in ("socket_path", "nickname_signed")
    )
    with _connected(server.url + path) as socket:
        yield socket, socket.receive(), lambda text: {"body": text, "nickname_signed": nickname}

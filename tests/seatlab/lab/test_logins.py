"""A copy of the login cookie is worth nothing once the login has ended."""

import asyncio
import json
import re
import urllib.request

import pytest
import websockets

from tests.support.either_server import either_server
from tests.support.lab import Client


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with either_server("seatlab", tmp_path_factory.mktemp("logins")) as running:
        running.session = running.create_session("risky", 2)
        restart(running, "first")
        yield running


def restart(server, password):
    server.stop()
    server.server.env["OTREE_ADMIN_PASSWORD"] = password
    server.start()


def log_in(server, password):
    """Gives the header that a thief would copy."""
    client = Client(server.url)
    token = re.search(r'name="csrftoken" value="(\d+)"', client.request("/login").html)[1]
    client.request("/login", {"username": "admin", "password": password, "csrftoken": token})
    [jar] = (
        h.cookiejar for h in client._opener.handlers if isinstance(h, urllib.request.HTTPCookieProcessor)
    )
    return {"Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)}


def monitor(server, cookie):
    url = f"{server.url.replace('http', 'ws')}/session_monitor/{server.session.code}"
    return websockets.connect(url, extra_headers=cookie)


async def hears(socket):
    try:
        return "rows" in json.loads(await socket.recv())
    except websockets.ConnectionClosed:
        return False


def access(server, cookie):
    async def listen():
        async with monitor(server, cookie) as socket:
            return await hears(socket)

    code = server.session.code
    paths = ["/console/state", "/console/payments.csv", "/ExportPageTimes"]
    paths += [f"/SessionPayments/{code}", f"/session_data/{code}"]
    opened = {asyncio.run(listen())}
    for path in paths:
        client = Client(server.url)
        opened.add(client.request(path, headers=cookie).path == path)
        assert client.status == 200, path
    return opened


def test_logging_out_ends_that_login_alone_and_for_good(server):
    ended, other = log_in(server, "first"), log_in(server, "first")
    assert access(server, ended) == {True}
    for _ in range(2):
        assert Client(server.url).request("/logout", headers=ended).path == "/login"
    assert (access(server, ended), access(server, other)) == ({False}, {True})
    restart(server, "first")
    assert (access(server, ended), access(server, other)) == ({False}, {True})


def test_an_open_socket_hears_nothing_after_logging_out(server):
    ended, other = log_in(server, "first"), log_in(server, "first")

    async def watch():
        async with monitor(server, ended) as deaf, monitor(server, other) as open_one:
            assert [await hears(deaf), await hears(open_one)] == [True, True]
            Client(server.url).request("/logout", headers=ended)
            Client(server.session.links[0]).request()
            assert await hears(open_one)
            await deaf.send("{}")
            assert not await hears(deaf)

    asyncio.run(watch())


def test_a_new_password_ends_every_login_even_if_the_old_one_returns(server):
    cookie = log_in(server, "first")
    for password in ("second", "first"):
        restart(server, password)
        assert access(server, cookie) == {False}
    assert access(server, log_in(server, "first")) == {True}

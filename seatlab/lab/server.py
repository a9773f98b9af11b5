"""Start and stop the lab server: pages, deadlines, bots and console in one process."""

import asyncio
import errno
import ipaddress
import logging
import os
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import ifaddr
import uvicorn
from starlette.types import ASGIApp

from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from llm_bots.providers.pool import ModelPool
from seatlab.bridge.embed import network
from seatlab.bridge.embed.host import Host
from seatlab.lab.console import console
from seatlab.lab.front import front
from seatlab.lab.lab import Lab
from seatlab.lab.logins import Logins
from seatlab.runs import spending
from seatlab.runs.browser_pages import check_pages
from seatlab.runs.carrying_on import carry_on
from seatlab.runs.context_fit import context_warnings
from seatlab.storage.export import export_from
from seatlab.storage.folder import Folder
from seatlab.study.load import Study
from seatlab.study.resume import check_unchanged


@dataclass(frozen=True)
class Serving:
    lab: Lab
    user: str
    password_note: str  # where the admin finds the password; it is never printed, since output gets logged
    warnings: list[str]


@asynccontextmanager
async def serving(
    study: Study | None,
    folder: Folder,
    *,
    host: str,
    port: int,
    url: str | None,
    secret_key: str,
    accept_changes: bool = False,
) -> AsyncIterator[Serving]:
    """The dataset is refreshed on the way out, however the block ends."""
    if url and not url.startswith(("http://", "https://")):
        raise SeatlabError(f"--url must begin with https:// or http://, as in https://{url}.")
    if study:
        check_unchanged(folder, study, alone=False, accept_changes=accept_changes)
    about_pages = check_pages(study.cells) if study else []
    resumed = folder.in_use
    budget = folder.state().get("budget_usd") if resumed else study.limits.budget_usd if study else None
    async with AsyncExitStack() as stack, ModelPool(budget) as pool:
        if study and not resumed:
            for settings in study.models():
                await pool.prepare(settings)
            about_pages += await context_warnings(study, pool)
        if resumed:
            stack.enter_context(folder.claimed())
        listener = stack.enter_context(_listen(host, port))
        if not resumed:
            stack.enter_context(folder.claimed())
        folder.save()
        await stack.enter_async_context(spending.counting(folder, pool.budget))
        pool.totals.known_usd = spending.known_in(folder)
        notes = carry_on(folder, study, alone=False, accept_changes=accept_changes) if study else []
        secret_key = folder.secret("secret_key", secret_key)
        own_password = network.own_admin_password()
        password = own_password or folder.secret("admin_password", secrets.token_urlsafe(12))
        rest_key = os.environ.get("OTREE_REST_KEY") or folder.secret("rest_key")
        user = stack.enter_context(network.passwords(password, rest_key))
        engine = folder.connect()
        otree = stack.enter_context(Host(engine, folder.state()["id"], folder.backups))
        address = (url or _address(host, listener.getsockname()[1])).rstrip("/")
        lab = Lab(folder, otree, pool, address)
        if study:
            await lab.open_study(study)
        await lab.write_links()
        warnings = [
            *notes,
            *(study.warnings() if study else []),
            *(await _warnings(lab) if resumed else []),
        ]
        warnings += await lab.check_balance()
        warnings += about_pages
        logins = Logins(folder, user, password, salt=secret_key)
        app = front(otree, lab.halted, console(lab), logins, secret_key, https=address.startswith("https"))
        note = _where_set(own_password) if own_password else str(folder.secrets_file)
        stack.callback(export_from, engine, folder)
        async with _running(lab, app, listener):
            yield Serving(lab, user, note, warnings)


def _where_set(password: str) -> str:
    if password == os.environ.get("OTREE_ADMIN_PASSWORD"):
        return "OTREE_ADMIN_PASSWORD"
    return str(made_by_init if (made_by_init := Path("secrets.json").resolve()).exists() else "settings.py")


async def _warnings(lab: Lab) -> list[str]:
    """After a crash people are waiting, so a model that is away must not keep the server from starting."""
    warnings = [f"The database has new columns. The old one is kept as {b}." for b in [lab.host.backup] if b]
    async with lab.host.turn():
        playing = lab.open_sessions()
    warnings += lab.warnings + [
        f"Session {session.name} cannot go on, because {lab.frozen[session.id]}. It is still exported."
        for session, _ in playing
        if session.id in lab.frozen
    ]
    for settings in await lab.models_in_play():
        try:
            await lab.pool.prepare(settings)
        except BotError as error:
            if (warning := f"{error} Until that is mended, fallbacks answer for it.") not in warnings:
                warnings.append(warning)
    return warnings


class _Server(uvicorn.Server):
    def install_signal_handlers(self) -> None:
        """The caller decides when to stop."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn's own waits for browsers to leave since Python 3.12, which an open page never does."""
        for listening in self.servers:
            listening.close()
        for connection in list(self.server_state.connections):
            connection.transport.close()
        await asyncio.sleep(0.1)  # for oTree to note that they have gone


@asynccontextmanager
async def _running(lab: Lab, app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    # No access log: its paths hold participant codes.
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="websockets",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
    )
    # It logs a traceback whenever a browser leaves a page abruptly.
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
    server = _Server(config)
    playing = asyncio.create_task(lab.run())
    await asyncio.sleep(0)  # the clocks are put right before any page is served
    listening = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        playing.cancel()
        await asyncio.wait([playing, listening])
        for request in server.server_state.tasks:
            request.cancel()
        await asyncio.gather(*server.server_state.tasks, return_exceptions=True)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise SeatlabError(
                f"Port {port} is in use. Stop the other program, or choose another --port."
            ) from None
        raise SeatlabError(
            f"Cannot listen on {host}, port {port}. Check --host and --port. ({error})"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each page waits 40 ms for an ACK
    return listener


def _address(host: str, port: int) -> str:
    if host in ("0.0.0.0", "::"):
        own = [ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str)]
        usable = (ip for ip in map(ipaddress.ip_address, own) if not ip.is_loopback and not ip.is_link_local)
        host = str(next(usable, "127.0.0.1"))
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

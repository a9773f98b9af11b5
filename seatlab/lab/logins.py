"""Logins that end. oTree's cookie holds one constant, so a copy of it would work for ever."""

import contextlib
import hashlib
import secrets

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from data_export.errors import SeatlabError
from seatlab.bridge.embed import network
from seatlab.bridge.fixes import admin
from seatlab.storage.folder import Folder

_FILE = "logins.json"
_POLICY_VIOLATION = 1008


class Logins:
    """They outlast a restart, so that the console comes back after a crash, but not a new password."""

    def __init__(self, folder: Folder, user: str, password: str, salt: str) -> None:
        self._folder = folder
        account = f"{user}\n{password}".encode()
        self._account = hashlib.pbkdf2_hmac("sha256", account, salt.encode(), 50_000).hex()
        try:
            stored = folder.read_private(_FILE) or {}
        except SeatlabError:  # a damaged file costs a login
            stored = {}
        self._open = set(stored.get(self._account, []))
        if stored.keys() - {self._account}:
            self._save()

    def guard(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["path"] == "/logout" and self._is_open(scope):
                self._open.remove(_digest(scope["session"]["login"]))
                self._save()
            if not self._is_open(scope):
                admin.log_out(scope)
            if scope["type"] == "websocket":
                return await self._until_logout(app, scope, receive, send)

            async def send_with_login(message: Message) -> None:
                if scope["path"] == "/login" and network.is_admin(scope) and not self._is_open(scope):
                    self._begin(scope)
                await send(message)

            return await app(scope, receive, send_with_login)

        return guarded

    async def _until_logout(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """An admin's socket ends with the login. A seat that is open in the same browser goes on."""

        def has_ended() -> bool:
            return admin.needs_login(scope) and not self._is_open(scope)

        async def receive_while_open() -> Message:
            message = await receive()
            if message["type"] == "websocket.receive" and has_ended():
                return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}
            return message

        async def send_while_open(message: Message) -> None:
            if message["type"] != "websocket.send" or not has_ended():
                await send(message)

        await app(scope, receive_while_open, send_while_open)

    def _is_open(self, scope: Scope) -> bool:
        return "login" in scope["session"] and _digest(scope["session"]["login"]) in self._open

    def _begin(self, scope: Scope) -> None:
        scope["session"]["login"] = secrets.token_urlsafe(24)
        self._open.add(_digest(scope["session"]["login"]))
        with contextlib.suppress(OSError, SeatlabError):  # people must be paid even if the disk is full
            self._save()

    def _save(self) -> None:
        self._folder.save_private(_FILE, {self._account: sorted(self._open)})


def _digest(login: str) -> str:
    return hashlib.sha256(login.encode()).hexdigest()

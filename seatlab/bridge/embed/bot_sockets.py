"""A bot's websocket to the oTree in this process, without a network."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from otree.asgi import app as otree_app
from starlette.types import Message

from seatlab.bridge.embed import sockets
from seatlab.bridge.embed.host import Origin


@asynccontextmanager
async def connected(
    address: str, on_message: Callable[[str], None]
) -> AsyncIterator[Callable[[str, Origin], Awaitable[None]]]:
    """Gives a function that sends a message, and returns once oTree has dealt with it."""
    inbox: asyncio.Queue[Message] = asyncio.Queue()
    is_listening, origin = asyncio.Event(), Origin("page")

    async def receive() -> Message:
        is_listening.set()
        return await inbox.get()

    async def deliver(message: Message) -> None:
        if message["type"] == "websocket.send":
            on_message(message["text"])

    async def hand_in(message: Message) -> None:
        await is_listening.wait()
        if not serving.done():
            is_listening.clear()
            inbox.put_nowait(message)
            await is_listening.wait()
        if serving.done():
            serving.result()

    async def send(text: str, its_origin: Origin) -> None:
        nonlocal origin
        origin = its_origin
        await hand_in({"type": "websocket.receive", "text": text})

    path, _, query = address.partition("?")
    scope = {"type": "websocket", "app": otree_app, "path": path, "query_string": query.encode()}
    scope |= {"headers": [], "session": {}, sockets.ORIGIN: lambda: origin}
    serving = asyncio.create_task(otree_app.router(scope, receive, deliver))
    serving.add_done_callback(lambda _: is_listening.set())
    try:
        await hand_in({"type": "websocket.connect"})
        yield send
    finally:
        inbox.put_nowait({"type": "websocket.disconnect", "code": 1000})
        if (task := asyncio.current_task()) and task.cancelling():
            serving.cancel()
        await asyncio.gather(serving, return_exceptions=True)

"""oTree's websockets: who may send live and chat messages, their record, and when others hear of them."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import sqlalchemy as sa
from otree import live
from otree.channels import consumers
from otree.channels.utils import channel_layer, get_chat_group
from otree.common import signer_unsign
from otree.common2 import json_dumps
from otree.database import db
from otree.lookup import get_page_lookup
from otree.models import Participant
from otree.models_concrete import ChatMessage
from starlette.websockets import WebSocket

from seatlab.bridge.embed import pilot_time
from seatlab.bridge.embed.host import Host, Origin
from seatlab.bridge.embed.records import seconds_on_page
from seatlab.bridge.embed.seeds import seed_of, seeded
from seatlab.kit.contract import KEY
from seatlab.storage import messages, store

# In the scope of a bot's socket: a function that gives the Origin of its next message.
ORIGIN = "seatlab.origin"

_seat, _message = store.seats.c, messages.table.c
_SENT_ON_PAGE = sa.select([sa.func.count()]).where(
    (_message.seat_id == sa.bindparam("seat")) & (_message.page_index == sa.bindparam("page"))
)

log = logging.getLogger(__name__)


def install() -> None:
    # All sockets share the Host's connection, so all take its lock, session creation included.
    consumers._OTreeAsyncJsonWebsocketConsumer.lock = property(lambda _: Host.current.lock)
    del consumers.BaseCreateSession.lock
    consumers.session_scope = _transaction
    # oTree tells browsers before it commits, and also when the commit then fails.
    channel_layer.sync_send, channel_layer.send = _signal, _signal_async
    # oTree commits a live_method that has failed, runs async ones unlocked, and hears replaced people.
    consumers.LiveConsumer.on_receive = _on_live
    consumers.WSChat.on_receive = _on_chat


async def send_live(host: Host, who: Participant, page_name: str, payload: object) -> None:
    """Inside a turn, whose Origin is the message's. One for a page that the seat has left is dropped."""
    if not 1 <= who._index_in_pages <= who._max_page_index:
        return
    if get_page_lookup(who._session_code, who._index_in_pages).page_class.__name__ != page_name:
        return
    earlier = host.execute(_SENT_ON_PAGE, seat=who.id, page=who._index_in_pages).scalar()
    _record(host, who, "live", json.dumps(payload, ensure_ascii=False))
    with seeded(seed_of(who.session), who.id_in_session, who._index_in_pages, "live", earlier):
        await live.live_payload_function(who.code, page_name, payload)
    for _ in range(2):  # lets the loop close the generator that oTree drops, which holds on to the player
        await asyncio.sleep(0)
    task = asyncio.current_task()
    if task and task.cancelling():  # oTree swallows it, which would save half of the method
        raise asyncio.CancelledError


def send_chat(host: Host, who: Participant, channel: str, nickname: str, body: str) -> None:
    """Inside a turn, whose Origin is the message's. `channel` is as oTree's chat box has it."""
    message = {"nickname": nickname, "body": _storable(body), "participant_id": who.id}
    ChatMessage.objects_create(channel=channel, timestamp=_sent_at(host), **message)
    _record(host, who, "chat", body, channel)
    _signal(get_chat_group(channel), [message])


def _record(host: Host, who: Participant, kind: str, value: str, channel: str | None = None) -> None:
    host.execute(
        messages.table.insert(),
        session_id=who.session_id,
        seat_id=who.id,
        seat_kind=who._vars[KEY]["kind"],
        page_index=who._index_in_pages,
        kind=kind,
        channel=channel,
        value=_storable(value),
        source=host.origin.source,
        seconds=seconds_on_page(host, who),
        sent_at=_sent_at(host),
    )


def _sent_at(host: Host) -> float:
    """The export pairs oTree's record of a chat message with ours by this time."""
    return pilot_time.now() or host.arrived_at


def _storable(text: str) -> str:
    """A browser can send half of a surrogate pair, and PostgreSQL takes no NUL."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "")


async def _on_live(consumer: Any, socket: WebSocket, payload: object) -> None:
    address = consumer.cleaned_kwargs
    try:
        async with _sender(consumer, _seat.code == address["participant_code"]) as who:
            if who:
                await send_live(Host.current, who, address["page_name"], payload)
    except Exception:
        await socket.send_json({"otree_success": False, "live_method_payload": None})
        if ORIGIN in consumer.scope:
            raise  # a pilot has lost its latest moves with it, and must stop
        log.exception("A live_method failed, and none of it was saved.")


async def _on_chat(consumer: Any, socket: WebSocket, content: dict[str, Any]) -> None:
    address = consumer.cleaned_kwargs
    nickname = signer_unsign(content["nickname_signed"])
    async with _sender(consumer, _seat.id == address["participant_id"]) as who:
        if who:
            send_chat(Host.current, who, address["channel"], nickname, str(content["body"]))


@asynccontextmanager
async def _sender(consumer: Any, is_seat: Any) -> AsyncIterator[Participant | None]:
    """A turn. None for a person whose seat is a bot's by now, or has been deleted."""
    host, bots_origin = Host.current, consumer.scope.get(ORIGIN)
    async with host.bot_turn(bots_origin()) if bots_origin else host.turn(Origin("human")):
        seat = host.execute(store.seats.select(is_seat)).first()
        if seat and bool(bots_origin) != (seat.kind == "human" and seat.replaced_index is None):
            host.focus(seat.session_id)
            yield db.query(Participant).filter_by(code=seat.code).first()
        else:
            yield None


@contextmanager
def _transaction() -> Iterator[None]:
    with Host.current.transaction():
        Host.current.flush()  # a socket's queries pass by the rows that a pilot has in memory
        yield


def _signal(group: str, data: object) -> None:
    if listeners := channel_layer._subs.get(group):
        text = json_dumps(data)
        Host.current.signals += [(socket, text) for socket in listeners.values()]


async def _signal_async(group: str, data: object) -> None:
    _signal(group, data)

"""End a session where it stands, and tell people's open pages."""

from otree.channels import utils as channels
from otree.models import Session

from data_export.dataset.cells import number_text
from seatlab.bridge.embed.host import Host
from seatlab.storage import store
from seatlab.storage.stored import Closed, StoredSeat, StoredSession


def close(host: Host, session: StoredSession, seats: list[StoredSeat], why: Closed, at: float) -> None:
    """Inside a turn. After an early end, who was still playing gets at least the show-up fee."""
    plan = {**session.plan, "closed": {"why": why, "at": at}}
    host.execute(store.sessions.update(store.sessions.c.id == session.id), plan=plan)
    in_otree = Session.objects_get(id=session.id)
    participants = {participant.id: participant for participant in in_otree.get_participants()}
    for seat in seats:
        row = store.seats.update(store.seats.c.id == seat.id)
        if why == "mistake" and seat.kind == "human":
            host.execute(row, payment="0")
        elif not seat.is_bot and not seat.finished:
            owed = max(participants[seat.id].payoff_plus_participation_fee(), in_otree.participation_fee)
            host.execute(row, payment=number_text(owed))
        if not seat.is_bot:
            reload_page(seat.code)
    _reload_wait_pages(session)


def reload_page(seat_code: str) -> None:
    channels.sync_group_send(group=channels.auto_advance_group(seat_code), data={"auto_advanced": True})


def has_open_page(seat_code: str) -> bool:
    return bool(channels.channel_layer._subs.get(channels.auto_advance_group(seat_code)))


def _reload_wait_pages(session: StoredSession) -> None:
    """They listen to their group's signal alone."""
    ours = (channels.subsession_wait_page_name(session.id, ""), channels.gbat_group_name(session.id, ""))
    for group in list(channels.channel_layer._subs):
        if group.startswith(ours):
            channels.sync_group_send(group=group, data={"status": "ready"})

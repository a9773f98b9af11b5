"""Create a session from its plan, and hand a person's seat to a bot."""

from typing import Any

import otree.lookup
import otree.session
import otree.settings
import otree.views.rest
from otree.database import db
from otree.lookup import PageLookup
from otree.models import Participant, Session

from data_export.dataset.cells import number_text
from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from seatlab.bridge import catalog, fingerprint, rounds
from seatlab.bridge.embed import dropouts
from seatlab.bridge.embed.at_start import groups_at_start
from seatlab.bridge.embed.closing import reload_page
from seatlab.bridge.embed.host import Host
from seatlab.bridge.embed.rows import ANY_SESSION
from seatlab.bridge.embed.seeds import seeded
from seatlab.errors import describe
from seatlab.kit.contract import KEY, RECORDED_DRAWS, SeatInfo
from seatlab.storage import discarding, files, snapshot, store
from seatlab.storage.plan import Seat, SessionPlan
from seatlab.storage.stored import AppLayout, StoredSession, Why


def install() -> None:
    # Sessions from the admin pages and the REST API get seats and a plan too, and may ask for bots.
    otree.session.create_session = otree.views.rest.create_session = _create_from_admin
    for config in otree.session.SESSION_CONFIGS_DICT.values():
        config.update(catalog.BOT_FIELDS | config)
    # oTree keeps 32 of these tables, and builds them from NUM_ROUNDS, not from the session's own rounds.
    otree.lookup._get_session_lookups = _page_table


def create(host: Host, plan: SessionPlan, place: int = 0, **otree_options: Any) -> Session:
    """Inside a transaction, so a crash leaves either the whole session or none."""
    files.keep(host.connection, plan.files)
    game = catalog.SessionConfig.of(plan.config, plan.settings)
    layout = game.layout(plan.info["seed"])

    def seat_then_create(session: Session, progress: Any) -> None:
        _seat_participants(host, session, plan, place, game.settings, layout)
        with seeded(plan.info["seed"], "creating_session"):
            otree.session.run_creating_session_functions(session, progress)

    try:
        session = rounds.create_session(
            plan.config,
            {entry["app"]: entry["rounds"] for entry in layout},
            seat_then_create,
            num_participants=len(plan.seats),
            modified_session_config_fields=plan.settings,
            **{"label": plan.name} | otree_options,
        )
    except Exception as error:
        cause = host.error or error  # oTree fails again while it cleans up after a database's error
        raise SeatlabError(f"Creating session {plan.name} failed: {describe(cause)}") from error
    if plan.info["stratified"]:
        _check_composition(session, plan, game)
    _note_groups(host, session, plan)
    # Links for a whole session or room hand out the first unvisited seat, so bots take theirs now.
    for participant, number in zip(session.get_participants(), plan.order, strict=True):
        if plan.seats[number - 1].kind != "human":
            participant.initialize(None)
    host.orm.flush()
    host.outdated.discard(ANY_SESSION)  # creating updates in bulk, but only its own rows
    return session


def _create_from_admin(
    session_config_name: str,
    *,
    num_participants: int,
    modified_session_config_fields: dict[str, Any] | None = None,
    **options: Any,
) -> Session:
    host = Host.current
    assert host.plan_session, "only a server has admin pages"
    try:
        plan = host.plan_session(session_config_name, num_participants, modified_session_config_fields or {})
        session = create(host, plan, **options)
    except (SeatlabError, BotError) as error:
        host.undo()
        raise otree.session.CreateSessionInvalidArgs(str(error)) from None
    host.on_new_bots()
    return session


def _seat_participants(
    host: Host,
    session: Session,
    plan: SessionPlan,
    place: int,
    settings: dict[str, Any],
    layout: list[AppLayout],
) -> None:
    # SQLite reuses the ids of sessions that an admin has deleted.
    discarding.clear(host.connection, session.id)
    session.vars[KEY] = dict(plan.info)
    if plan.draws:
        session.vars[RECORDED_DRAWS] = plan.draws
    host.execute(
        store.sessions.insert(),
        id=session.id,
        folder=host.folder_id,
        name=plan.name,
        place=place,
        study=plan.study,
        config=plan.config,
        cell=plan.cell,
        replication=plan.replication,
        seed=plan.info["seed"],
        factors=plan.factors,
        settings={key: _plain(value) for key, value in settings.items()},
        layout=layout,
        plan={
            "settings": _plain(plan.settings),
            "info": plan.info,
            "draws": plan.draws,
            "versions": fingerprint.versions(entry["app"] for entry in layout),
            "participant_fields": catalog.participant_fields(),
            "currency": getattr(otree.settings.settings, "REAL_WORLD_CURRENCY_CODE", ""),
        },
        replacement=plan.replacement.stored(),
    )
    people = [number for number, seat in enumerate(plan.seats, 1) if seat.kind == "human"]
    labels = dict(zip(people, plan.labels, strict=False))
    rows = []
    for participant, number in zip(session.get_participants(), plan.order, strict=True):
        seat = plan.seats[number - 1]
        participant.vars[KEY] = _seat_info(seat)
        participant.label = labels.get(number)
        rows.append(
            {
                "id": participant.id,
                "code": participant.code,
                "session_id": session.id,
                "number": number,
                "kind": seat.kind,
                "spec": seat.stored(),
                "payment": number_text(participant.payoff_plus_participation_fee()),
            }
        )
    host.execute(store.seats.delete(store.seats.c.id.in_([row["id"] for row in rows])))
    host.execute(store.seats.insert(), rows)
    db.commit()


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _seat_info(seat: Seat) -> SeatInfo:
    info = SeatInfo(kind=seat.kind, settings=dict(seat.settings), texts=dict(seat.texts))
    if seat.position:
        info["position"] = seat.position
    if seat.disclosure:
        info["disclosure"] = seat.disclosure
    return info


def _note_groups(host: Host, session: Session, plan: SessionPlan) -> None:
    seated = zip(session.get_participants(), plan.order, strict=True)
    if people := {participant.id for participant, number in seated if plan.seats[number - 1].kind == "human"}:
        ours = store.sessions.c.id == session.id
        stored = snapshot.session_with_id(host.connection, session.id).plan
        stored["groups_at_start"] = groups_at_start(session, people)
        host.execute(store.sessions.update(ours), plan=stored)


def _check_composition(session: Session, plan: SessionPlan, game: catalog.SessionConfig) -> None:
    """An app that groups its players itself would silently undo the study's people_per_group."""
    is_person = [plan.seats[number - 1].kind == "human" for number in plan.order]
    for subsession in session.get_subsessions():
        app = subsession.get_folder_name()
        if app not in game.checked and (size := game.group_size(app)):
            wanted = [sum(is_person[start : start + size]) for start in range(0, len(is_person), size)]
            found = [sum(is_person[seat - 1] for seat in group) for group in subsession.get_group_matrix()]
            if sorted(found) != sorted(wanted):
                raise SeatlabError(
                    f"{app} forms its own groups in round {subsession.round_number}, so people_per_group "
                    "cannot hold. Remove that key, or the app's own grouping."
                )


def hand_over(host: Host, seat_id: int, why: Why) -> None:
    """From its current page on, the session's replacement plays this person's seat."""
    participant = Participant.objects_get(id=seat_id)
    kind = snapshot.session_with_id(host.connection, participant.session_id).replacement.kind
    participant.initialize(None)
    participant.vars[KEY] = participant.vars[KEY] | {"kind": kind}
    participant._timeout_page_index = None  # the bot gets the page's full time
    owed = {
        "dropout": max(participant.payoff_plus_participation_fee(), participant.session.participation_fee),
        "declined": participant.session.participation_fee,
        "absent": 0,
    }[why]
    if why == "dropout":
        dropouts.open_account(participant, participant.payoff_plus_participation_fee(), owed)
    host.execute(
        store.seats.update(store.seats.c.id == seat_id),
        replaced_index=participant._index_in_pages,
        replaced_why=why,
        payment=number_text(owed),
        finished=False,
    )
    reload_page(participant.code)
    host.on_new_bots()


def forget(session: StoredSession) -> None:
    """Free what is kept in memory for a finished session."""
    Host.current.page_tables.pop(session.code, None)
    Host.current.outdated.add(session.id)


def _page_table(session_code: str) -> dict[int, PageLookup]:
    tables = Host.current.page_tables
    if session_code not in tables:
        tables[session_code] = rounds.page_table(session_code)
    return tables[session_code]

"""Fill seats on an oTree server that is not ours. Its database holds the game; we hold what the bots did."""

import asyncio
import hashlib
import secrets
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from data_export.dataset import columns
from data_export.dataset.writer import write_dataset
from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from llm_bots.http import HttpTransport, open_client
from llm_bots.journal import Contents, Journal
from llm_bots.pages.browser.clock import Clock
from llm_bots.pages.mechanics import BOT_HEADER
from llm_bots.providers.pool import ModelPool
from llm_bots.seat import Accepted, Failure, Manner, play
from seatlab.bridge import catalog
from seatlab.runs import seat_agents, spending
from seatlab.runs.results import RunResult, SeatFailure
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat
from seatlab.storage.session_rows import describe_seat
from seatlab.study.design import derive
from seatlab.study.problems import Problem
from seatlab.study.schema import MOST_SEATS_IN_A_SESSION
from seatlab.study.seats import SeatReader

SESSION = "joined"


async def join_seats(
    links: Sequence[str], table: Mapping[str, Any], per_link: int, folder: Folder, budget_usd: float | None
) -> RunResult:
    wanted = [link for link in links for _ in range(1 if _is_one_seat(link) else per_link)]
    if not 0 < len(wanted) <= MOST_SEATS_IN_A_SESSION:
        raise SeatlabError(
            f"Give participant, session-wide or room links for 1 to {MOST_SEATS_IN_A_SESSION:,} seats."
        )
    if budget_usd is not None and not budget_usd > 0:
        raise SeatlabError(f"--budget-usd must be above 0, not {budget_usd}.")
    apps = catalog.all_apps()
    seats = _read_seats(table, len(wanted), apps)
    async with ModelPool(budget_usd) as pool, open_client() as client:
        client.headers[BOT_HEADER] = "1"
        if seats[0].model:
            await pool.prepare(seats[0].model)
        with folder.claimed():
            taken, seed = _earlier_seats(folder, wanted, seats)
            for link in wanted[len(taken) :]:
                taken.append(await HttpTransport(client, link).claim())
                folder.save_private("joined.json", taken)  # so that a restart takes the same seats
            print(f"Playing {len(taken)} seat(s).", file=sys.stderr)

            async def play_one(number: int, journal: Journal) -> list[SeatFailure]:
                seat, log, own_seed = seats[number - 1], journal.seat(number), f"{seed}/{number}"
                try:
                    result = await play(
                        HttpTransport(client, taken[number - 1]),
                        seat_agents.agent_for(pool, seat, apps, own_seed, log),
                        log,
                        fallback=seat_agents.fallback_for(seat, apps, own_seed),
                        attended=True,
                        on_event=lambda event: _report(number, event),
                        manner=Manner(Clock(), own_seed, seat.seconds_between_moves, seat.pictures),
                    )
                except BotError as error:
                    print(f"Seat {number} has stopped: {error}", file=sys.stderr)
                    return [SeatFailure(SESSION, number, "stopped", str(error))]
                finished.add(number)
                return [SeatFailure(SESSION, number, f"{f.app}/{f.page}", f.problem) for f in result.failures]

            finished: set[int] = set()
            try:
                async with spending.counting(folder, pool.budget):
                    with Journal(folder.journal(SESSION)) as journal:
                        failures = await asyncio.gather(
                            *(play_one(n, journal) for n in range(1, len(taken) + 1))
                        )
            finally:
                _export(folder, seats, finished)
    return RunResult(
        folder.path, 1, pool.totals.calls, pool.totals.spent_usd, [f for own in failures for f in own]
    )


def _is_one_seat(link: str) -> bool:
    return "/InitializeParticipant/" in link or "/p/" in link or "participant_label=" in link


def _read_seats(table: Mapping[str, Any], count: int, apps: Sequence[str]) -> list[Seat]:
    try:
        checked = SeatReader([Path.cwd()], apps, apps).read(dict(table), 0, written_as_model=False)
    except Problem as problem:
        raise SeatlabError(f"--{'agent' if problem.path[-1] == 'agent' else 'set'}: {problem}") from None
    seat = checked.seat
    if seat.kind == "human":
        raise SeatlabError("--agent must name a bot. People open the link in a browser.")
    if seat.texts or seat.templates or seat.settings or seat.position or seat.pace:
        raise SeatlabError(
            "On another server, a game's texts and settings, positions and pacing cannot be set. "
            "A wording folder may hold only frame.toml there."
        )
    return [checked.make(number, derive(SESSION, number)) for number in range(count)]


def _earlier_seats(folder: Folder, links: list[str], seats: list[Seat]) -> tuple[list[str], str]:
    harmless = {"model": {"api_key_env", "price", "request_timeout", "max_concurrency"}}
    # Without defaults, so that a setting which a later release adds changes nothing.
    described = [seat.model_dump(exclude=harmless, exclude_defaults=True) for seat in seats]
    asked = hashlib.sha256(repr([links, described]).encode()).hexdigest()
    taken = folder.read_private("joined.json") or []
    if not folder.in_use or ("joined" in folder.state() and not taken):  # a mistyped link binds nothing
        folder.save(joined=asked, seed=secrets.token_hex(8))
    if taken and folder.state()["format"] == 1:  # its digest took in the defaults of its day
        folder.save(joined=asked)
    if folder.state().get("joined") != asked:
        raise SeatlabError(f"{folder.path} was used for other links or settings. Choose another --out.")
    return taken, folder.state()["seed"]


def _report(number: int, event: Accepted | Failure) -> None:
    if isinstance(event, Failure):
        print(f"Seat {number} did not answer {event.app}/{event.page}: {event.problem}", file=sys.stderr)


def _export(folder: Folder, seats: list[Seat], finished: set[int]) -> None:
    journal = Contents(folder.journal(SESSION))
    lacks = [
        f"The dataset may lack decisions and calls, because line {line} of the journal is damaged."
        for line in journal.damaged_lines[:1]
    ]
    last_tries = {(seat, turn.screen.index, turn.screen.move): turn for seat, turn in journal.turns()}
    with write_dataset(folder.path, {"id": folder.state()["id"], "studies": {}, "lacks": lacks}) as dataset:
        dataset.declare("seats", columns.SEATS)
        dataset.declare("decisions", columns.DECISIONS)
        for number, seat in enumerate(seats, 1):
            status = "finished" if number in finished else "playing"
            dataset.add("seats", describe_seat(seat) | {"session": SESSION, "seat": number, "status": status})
        for (number, *_), turn in sorted(last_tries.items()):
            screen, answer = turn.screen, turn.answer
            page = {"session": SESSION, "seat": number, "app": screen.app, "page": screen.page}
            page |= {"source": answer.source, "reason": answer.reason} if answer else {"source": "timeout"}
            for question in screen.questions:
                value = answer.values.get(question.field, "") if answer else ""
                value = {"True": "1", "False": "0"}.get(value, value) if question.kind == "choice" else value
                if value or not answer or not screen.in_browser:  # there, a blank leaves the field alone
                    dataset.add("decisions", page | {"field": question.field, "value": value})
        for call in journal.calls():
            dataset.add_call({"session": SESSION} | call)

"""A study's checked cells, and the sessions that each of them makes."""

import hashlib
import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from llm_bots.providers.address import outside_host
from seatlab.bridge import catalog
from seatlab.kit.contract import CONSENT_APP, FILE_CONTENTS, SessionInfo
from seatlab.storage.plan import Seat, SessionPlan
from seatlab.study import agents, disclosure
from seatlab.study.changes import Draft
from seatlab.study.factors import BASELINE, Condition, Level, read_factors
from seatlab.study.file_settings import read_file_settings
from seatlab.study.labels import read_labels
from seatlab.study.problems import Problem, at, unknown
from seatlab.study.replay import RecordedSeat, Recording
from seatlab.study.schema import MOST_SEATS_IN_A_SESSION, StudyFile
from seatlab.study.seating import draw_order
from seatlab.study.seats import SeatReader, Seats


def derive(*parts: object) -> int:
    """A seed that fits a signed 32-bit integer, as providers and statistics packages ask."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


@dataclass
class Cell:
    """Building one checks everything that its sessions need, and raises Problem."""

    condition: Condition
    draft: Draft
    reader: SeatReader
    recording: Recording | None = None
    study: StudyFile = field(init=False)
    game: catalog.SessionConfig = field(init=False)
    tables: list[Seats] = field(init=False)

    def __post_init__(self) -> None:
        with self.draft.blamed():
            with at(model=StudyFile):
                self.study = StudyFile.model_validate(self.draft.data)
            self._check_replay()
            self.settings, self.files = self._settings()
            with at("settings"):
                self.game = catalog.SessionConfig.of(self.study.config, self.settings)
            self.tables = [self._table(self.draft, index) for index in range(len(self.study.seats))]
            self._check_seat_count()
            self.sampled = self._sampled_factors()
            self.replacement = self._replacement()
            self.labels = self._labels()
            self._order([table.seat for table in self.tables for _ in range(table.table.count)], seed=0)
            self._check_people()
            self._check_dead_ends()

    @property
    def name(self) -> str:
        return self.condition.name

    @property
    def key(self) -> str:
        """A replay has a Cell for each recorded session, under one name."""
        return f"{self.name} {self.recording.name}" if self.recording else self.name

    @property
    def seats(self) -> int:
        return sum(table.table.count for table in self.tables)

    @property
    def people(self) -> int:
        return sum(table.table.count for table in self.tables if table.seat.kind == "human")

    @property
    def _model_seats(self) -> int:
        return sum(self.tables[index].table.count for index in self.draft.model_tables)

    @property
    def _batches(self) -> int:
        """Sessions that it takes to seat every simulated participant once."""
        return self.study.participants.count // self._model_seats if self.study.participants else 1

    @property
    def sessions(self) -> int:
        return self.study.sessions * self._batches

    def session_name(self, number: int) -> str:
        replication, batch = divmod(number, self._batches)
        cell = [] if self.name == BASELINE else self.name.split()
        first_participant = [f"p{batch * self._model_seats + 1}"] if self.study.participants else []
        cell += [self.recording.name] if self.recording else []
        return "-".join(
            [self.study.name, f"seed{self.study.seed}", *cell, *first_participant, str(replication + 1)]
        )

    def seed(self, number: int) -> int:
        return derive(self.study.seed, *divmod(number, self._batches))

    def plan(self, number: int) -> SessionPlan:
        """The session with this number, counted from 0. Its draws do not depend on the cell."""
        replication, batch = divmod(number, self._batches)
        seed = self.seed(number)
        seats = list(self._seats(batch if self.study.participants else replication, seed))
        order = self.recording.order if self.recording else self._order(seats, seed)
        lab, replacement = self.study.lab, self.replacement
        told = lab.disclosure or ("exact" if self.people else "none")
        if isinstance(told, list):
            sizes = [1] * len(seats) if lab.disclosure_by == "person" else self.matching_groups
            seats = disclosure.with_drawn_levels(seats, order, sizes, told, seed)
        if self.people and told != "exact":
            seats, replacement = list(map(disclosure.paced, seats)), disclosure.paced(replacement)
        return SessionPlan(
            name=self.session_name(number),
            study=self.study.name,
            config=self.study.config,
            cell=self.name,
            replication=replication + 1,
            factors=self.condition.factors,
            settings=dict(self.settings),
            seats=seats,
            order=order,
            info=SessionInfo(
                seed=seed,
                stratified=self.study.people_per_group is not None,
                disclosure="drawn" if isinstance(told, list) else told,
                debrief=lab.debrief,
                # An app without our consent page may have its own plan for what people are told.
                tells=told != "none" and bool(lab.disclosure or CONSENT_APP in self.game.checked),
                replacement="llm" if self.replacement.kind == "llm" else "scripted",
                providers=sorted({host for seat in [*seats, self.replacement] if (host := _provider(seat))}),
                bot_earnings=self.study.lab.bot_earnings,
                dead_ends=dict(self.study.dead_ends),
                rotation=random.Random(derive(self.study.seed, number // 4)).sample(range(4), 4)[number % 4],
            ),
            replacement=replacement,
            labels=self.labels,
            draws=self.recording and self.recording.draws,
            files=self.files,
        )

    def variants(self) -> Iterator[Seat]:
        """A seat for each table and for each sampled level, which between them name every model in use."""
        yield from (table.seat for table in self.tables)
        for level in itertools.chain(*self.sampled.values()):
            yield from (self._sampled_table(index, [level]).seat for index in self.draft.model_tables)
        if self.people:
            yield self.replacement

    def _seats(self, batch: int, seed: int) -> Iterator[Seat]:
        people = itertools.count(batch * self._model_seats)
        numbers = itertools.count(1)
        for index, table in enumerate(self.tables):
            for _ in range(table.table.count):
                drawn_seed = derive(seed, "model", number := next(numbers))
                if self.recording:
                    yield _in_place_of(self.recording.seats[number - 1], table, drawn_seed)
                elif index not in self.draft.model_tables:
                    yield table.make(batch, drawn_seed)
                elif self.study.participants:
                    yield self._participant(index, next(people), drawn_seed)
                else:
                    yield table.make(next(people), drawn_seed)

    def _participant(self, index: int, person: int, drawn_seed: int) -> Seat:
        levels = [
            random.Random(derive(self.study.seed, "participant", person, name)).choice(options)
            for name, options in self.sampled.items()
        ]
        seat = self._sampled_table(index, levels).make(person, drawn_seed)
        factors = seat.factors | {level.factor: level.value for level in levels}
        return seat.model_copy(update={"participant": f"p{person + 1}", "factors": factors})

    def _sampled_table(self, index: int, levels: Sequence[Level]) -> Seats:
        draft = self.draft.changed([change for level in levels for change in level.changes], per_seat=True)
        with draft.blamed():
            return self._table(draft, index)

    def _check_dead_ends(self) -> None:
        pages = (
            [page for entry in self.game.layout(0) for page in entry["pages"]] if self.study.dead_ends else []
        )
        for page in self.study.dead_ends.keys() - set(pages):
            raise unknown(("dead_ends", page), "page", page, pages)

    def _check_replay(self) -> None:
        fixed = self.study.participants or self.study.people_per_group is not None
        if self.recording and (fixed or any(table.get("position") for table in self.study.seats)):
            message = (
                "a replay fixes who meets whom, so it takes no participants, people_per_group or position."
            )
            raise Problem(("replay",), message)

    def _settings(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The study's settings with each file's key in place of its name, and the contents by key."""
        for key, value in self.study.settings.items():
            self._check_setting(("settings", key), value)
        keys = read_file_settings(self.study.config, self.study.settings, self.reader)
        return self.study.settings | keys, {key: FILE_CONTENTS[key] for key in keys.values()}

    def _check_setting(self, path: tuple[str | int, ...], value: Any) -> None:
        key, defaults = str(path[-1]), catalog.known_settings(self.study.config)
        if key not in defaults:
            raise unknown(path, f"{self.study.config} setting", key, defaults)
        is_own = key in catalog.default_settings(self.study.config)
        for add_on in catalog.add_ons_for(self.study.config).values():
            asked = add_on["setting"] in self.study.settings or catalog.checks_setting(self.study.config, key)
            if key in add_on["defaults"] and not (asked or is_own):
                raise Problem(path, f"{key} {add_on['without_setting']}")
        # An app without a Settings class would take "false" for true and "5" for a number.
        wanted = _type_name(defaults[key])
        if wanted not in (None, _type_name(value)) and not catalog.checks_setting(self.study.config, key):
            raise Problem(path, f"{key} must be {wanted}, not {value!r}.")

    def _table(self, draft: Draft, index: int) -> Seats:
        seats = self.reader.read(
            draft.data["seats"][index],
            index,
            written_as_model=index in draft.model_tables,
            recorded_seats=self.recording.seats_file if self.recording else None,
        )
        for key, value in seats.table.settings.items():
            path = ("seats", index, "settings", key)
            self._check_setting(path, value)
            if not any(key in checked.per_seat for checked in self.game.checked.values()):
                raise Problem(path, f'"{key}" is the same for all seats. Put it under [settings].')
        if seats.table.settings:
            with at("seats", index, "settings"):
                catalog.SessionConfig.of(self.study.config, self.settings | seats.table.settings)
        return seats

    def _check_seat_count(self) -> None:
        if not 0 < self.seats <= MOST_SEATS_IN_A_SESSION:
            message = f"a session has 1 to {MOST_SEATS_IN_A_SESSION:,} seats, not {self.seats:,}."
            raise Problem(("seats",), f"{message} For more data, raise `sessions`.")
        with at("seats"):
            self.matching_groups = self.game.matching_groups(self.seats)

    def _sampled_factors(self) -> dict[str, list[Level]]:
        participants = self.study.participants
        if not participants:
            return {}
        if not self._model_seats or participants.count % self._model_seats:
            message = f"count must be a multiple of the {self._model_seats} model seats in a session."
            raise Problem(("participants", "count"), message)
        sampled = read_factors(participants.sampled, ("participants", "sampled"))
        for name in sampled.keys() & self.condition.factors.keys():
            raise Problem(("participants", "sampled", name), f'"{name}" is under [factors] too.')
        return sampled

    def _order(self, seats: Sequence[Seat], seed: int) -> list[int]:
        people = self.study.people_per_group
        with at("seats" if people is None else "people_per_group"):
            return draw_order(
                seats,
                self.game.seats_in_a_group() or len(seats),
                self.matching_groups,
                [people] if isinstance(people, int) else people,
                seed,
            )

    def _replacement(self) -> Seat:
        """Who takes over from a person: the named table or agent, else the study's first kind of bot."""
        wanted = self.study.lab.replacement
        bots = [table for table in self.tables if table.seat.kind != "human"]
        chosen = next((table for table in bots if wanted in ("", table.table.name)), None)
        if not chosen:
            try:
                chosen = self.reader.read({"agent": wanted or "scripted:random"}, 0, written_as_model=False)
            except Problem as problem:
                raise Problem(("lab", "replacement"), str(problem)) from None
        if chosen.seat.kind == "human":
            raise Problem(("lab", "replacement"), "a replacement must be a bot.")
        return chosen.make(0, derive(self.study.seed, "replacement"))

    def _labels(self) -> list[str]:
        if not self.study.lab.labels:
            return []
        with at("lab", "labels"):
            labels = read_labels(self.reader.locate(self.study.lab.labels))
            if len(labels) < self.people:
                raise ValueError(f"the file has {len(labels)} labels for {self.people} human seats.")
        return labels

    def _check_people(self) -> None:
        is_drawn = isinstance(self.study.lab.disclosure, list)
        if is_drawn and CONSENT_APP not in self.game.checked:
            message = f"a drawn disclosure needs Seatlab's {CONSENT_APP} first in the app_sequence."
            raise Problem(("lab", "disclosure"), message)
        if self.study.lab.disclosure_by and not is_drawn:
            raise Problem(("lab", "disclosure_by"), 'this needs a list: disclosure = ["exact", "possible"].')
        if self.people and self.study.lab.disclosure == "none":
            message = 'people must be told about bots. Use disclosure = "exact" or "possible".'
            raise Problem(("lab", "disclosure"), message)
        for index, table in enumerate(self.tables):
            if self.people and not table.seat.sends_to and _declared_provider(table.seat) is None:
                advice = 'Give its class provider = "HOST", or provider = "" if it sends nothing out.'
                raise Problem(("seats", index, "agent"), f"people are told where their data go. {advice}")
            if table.seat.kind == "human" and table.table.count:
                own = table.table.settings
                with at(*(("seats", index, "settings") if own else ("settings",))):
                    for settings in catalog.SessionConfig.of(
                        self.study.config, self.settings | own
                    ).checked.values():
                        settings.check_people()


def _in_place_of(recorded: RecordedSeat, table: Seats, drawn_seed: int) -> Seat:
    decisions = recorded.decisions if table.seat.agent == agents.RECORDED else {}
    own = {"participant": recorded.participant, "recorded": decisions}
    return table.make(recorded.row, drawn_seed).model_copy(update=own)


def _provider(seat: Seat) -> str | None:
    return seat.sends_to or (outside_host(seat.model) if seat.model else _declared_provider(seat))


def _declared_provider(seat: Seat) -> str | None:
    """None for a user's own agent that does not say."""
    if not seat.agent.startswith("python:"):
        return ""
    return getattr(agents.own_agent(seat.player_name, seat.folder), "provider", None)


def _type_name(value: Any) -> str | None:
    kinds: tuple[tuple[Any, str], ...] = ((bool, "true or false"), (int | float, "a number"), (str, "text"))
    return next(
        (name for kind, name in kinds if isinstance(value, kind)), None if value is None else "a list"
    )

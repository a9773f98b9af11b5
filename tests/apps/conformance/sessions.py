"""The sessions that the suite's properties share. Each is played when it is first asked for."""

import asyncio
import json
import re
import time
from functools import cached_property
from random import Random
from unittest import mock

import seatlab
from llm_bots.agent import Answer
from llm_bots.pages import mechanics
from llm_bots.pages.reading import read_page
from llm_bots.scripted import RandomAgent
from seatlab.bridge.startup import load_project
from seatlab.storage.folder import Folder
from tests.apps.conformance.case import Secret, case_of
from tests.support.lab import Person, play_together, table
from tests.support.standin import StandIn, draw, schema_of
from tests.support.studies import models

NO_SECRET = Secret()
TIME_LIMIT = 60


class Sessions:
    def __init__(self, config, folder):
        self.config, self.case, self._folder, self._count = config, case_of(config), folder, 0

    def rows(self, out):
        return table(out, self.case.app)

    @cached_property
    def _model_run(self):
        with _standin(self.case) as server:
            return self._run([models(server, self.case.seats, seed="drawn")]), server.requests

    @property
    def models(self):
        return self._model_run[0]

    @property
    def requests(self):
        return self._model_run[1]

    @cached_property
    def people(self):
        seats = [{"agent": "human", "count": self.case.seats}]
        return self._serve(seats, lambda _, link, __: self._person(link))

    @cached_property
    def sleepers(self):
        """People who consent, and then let the time of every page run out."""
        seats = [{"agent": "human", "count": self.case.seats}]
        load_project()
        no_outage = mock.patch("seatlab.bridge.embed.clock.LATE_AFTER", float("inf"))  # when the time jumps
        with no_outage, mock.patch("time.time", _Clock()) as clock:
            return self._serve(seats, lambda _, link, __: _Sleeper(link, clock), timeout_seconds=TIME_LIMIT)

    @cached_property
    def mixed(self):
        """Models and two people, of whom seat 1 leaves in the game and is handed over."""

        def person(seat, link, hand_over):
            return _Leaver(link, hand_over) if seat == 1 else self._person(link)

        with _standin(self.case) as server:
            return self._serve(
                [{"agent": "human", "count": 2}, models(server, self.case.seats - 2, seed="drawn")], person
            )

    def arriving(self, order):
        """Each seat always decides the same, but those late in `order` take longer."""
        return self._run([self._seat(f"seat{n}", _Dice(n, order.index(n) * 0.002)) for n in sorted(order)])

    def watched(self, position, others_pick=0, secret=NO_SECRET):
        """The names and HTML of the pages of a slow seat, whose partners take their first or last option."""
        watcher, read = _Dice(0, 0.02), []

        def reading(page):
            read.append((page, result := read_page(page)))
            return result

        others = self._seat("others", _Extreme(others_pick)) | {"count": self.case.seats - 1}
        own = self._seat("watcher", watcher) | {"position": position}
        seats = [own, others | {"settings": secret.settings}]
        with mock.patch("llm_bots.seat.plain_visit.read_page", reading), secret.patch():
            self._run(seats, lab={"disclosure": "exact"})
        code = next(page.path.split("/")[2] for page, result in read if result.screen is watcher.last_screen)
        return [(r.screen.page, _without_codes(page.html, code)) for page, r in read if code in page.path]

    @cached_property
    def plainly_watched(self):
        return self.watched(1)

    @property
    def settings(self):
        return json.loads(table(self.models, "sessions")[0]["settings"])

    def _person(self, link):
        def decide(screen):
            numbers = [question for question in screen.questions if question.kind == "integer"]
            dice = Random(f"{link} {screen.index}")
            return _fitted(
                self.case, {q.field: dice.randint(int(q.minimum), int(q.maximum)) for q in numbers}
            )

        return Person(link, decide)

    def _seat(self, name, agent):
        seatlab.register(f"conformance_{name}", _Fitted(agent, self.case))
        return {"agent": f"python:conformance_{name}"}

    def _study(self, seats, **settings):
        return {
            "config": self.case.config or self.config,
            "settings": {**self.case.settings, **settings},
            "seats": seats,
        }

    def _fresh_folder(self):
        self._count += 1
        return self._folder / str(self._count)

    def _run(self, seats, **top):
        result = seatlab.run(self._study(seats) | top, self._fresh_folder(), quiet=True)
        assert not result.failures
        return result.folder

    def _serve(self, seats, person, **settings):
        """In this process, which saves starting a server for each session."""
        load_project()
        from seatlab.lab.server import serving
        from seatlab.study.load import load_study

        async def serve():
            study, loop = load_study(self._study(seats, **settings)), asyncio.get_running_loop()
            address = {"host": "127.0.0.1", "port": 0, "url": None}
            async with serving(study, folder, secret_key="test", **address) as started:
                lab = started.lab
                async with lab.host.turn():
                    people = [seat for seat in lab.open_sessions()[0][1] if seat.kind == "human"]

                def play(seat):
                    def hand_over():
                        asyncio.run_coroutine_threadsafe(_hand_over(lab, seat.id), loop).result()

                    return person(seat.number, lab.link(seat), hand_over)

                await asyncio.to_thread(play_together, map(play, people))
                await asyncio.wait_for(lab.all_finished.wait(), 120)

        folder = Folder(self._fresh_folder())
        asyncio.run(serve())
        return folder.path


async def _hand_over(lab, seat_id):
    from seatlab.lab.desk import Terms, take_over

    async with lab.host.turn():
        session, seats = lab.open_sessions()[0]
    await take_over(lab, {seat.id: Terms.of(session, seat) for seat in seats if seat.id == seat_id})


def _standin(case):
    """Its answers depend on no wording, so a changed sentence changes a snapshot in one place only."""

    def reply(body):
        drawn = draw(schema_of(body), Random(body["seed"] + len(body["messages"])))
        return drawn | _fitted(case, {key: value for key, value in drawn.items() if type(value) is int})

    return StandIn(reply=reply)


def _fitted(case, numbers):
    return dict(zip(numbers, case.fit(list(numbers.values())), strict=True)) if numbers else {}


class _Fitted:
    def __init__(self, agent, case):
        self._agent, self._case, self.kind = agent, case, getattr(agent, "kind", None)

    async def answer(self, screen, history):
        values = (await self._agent.answer(screen, history)).values
        numbers = {q.field: int(values[q.field]) for q in screen.questions if q.kind == "integer"}
        return Answer(screen.fill({**values, **_fitted(self._case, numbers)}))


def _without_codes(html, code):
    return re.sub(r'data-socket-url="[^"]*"', "", html.replace(code, "CODE"))


class _Dice:
    kind = "llm"  # so that it gets every page that a person gets

    def __init__(self, seed, delay):
        self._random, self._delay, self.last_screen = RandomAgent(str(seed)), delay, None

    async def answer(self, screen, history):
        self.last_screen = screen
        await asyncio.sleep(self._delay)
        return await self._random.answer(screen, history)


class _Extreme:
    """Takes the lowest or the highest value, whatever its label."""

    def __init__(self, pick):
        self._pick = pick

    async def answer(self, screen, history):
        def values(question):
            if question.kind == "text":
                return ["Hello."]
            return sorted(option.value for option in question.options) or [question.minimum, question.maximum]

        return Answer(screen.fill({q.field: values(q)[self._pick] for q in screen.questions}))


class _Clock:
    """Stands in for time.time, so that a deadline can pass without any waiting."""

    def __init__(self):
        self._real, self.ahead = time.time, 0

    def __call__(self):
        return self._real() + self.ahead


class _Sleeper(Person):
    def __init__(self, link, clock):
        super().__init__(link)
        self._clock = clock

    def form(self, values=None):
        if self.screen.page == "Consent":
            return super().form()
        self._clock.ahead += TIME_LIMIT + 1
        return {"timeout_happened": "1"}  # as the browser's countdown posts it


class _Leaver(Person):
    def __init__(self, link, hand_over):
        super().__init__(link)
        self._hand_over = hand_over

    def step(self):
        if self.page and not mechanics.is_wait_page(self.page):
            screen = self.screen
            if screen.questions and screen.page != "Consent":
                self._hand_over()
                return False
        return super().step()

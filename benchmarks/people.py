"""A person's page time in the lab server, among 30 people: with 120 model seats against with none."""

import asyncio
import random
import statistics
import time

import cyclopts

from benchmarks.measure import model_seats, scratch, stand_in, verdict
from llm_bots.agent import Answer
from llm_bots.http import HttpTransport, open_client
from llm_bots.journal import Journal
from llm_bots.scripted import RandomAgent
from llm_bots.seat import play
from llm_bots.transport import Form, ServedPage
from tests.support.lab import serving
from tests.support.studies import flipvote

PEOPLE, BOTS = 30, 120
THINKING = (0.5, 1.5)  # seconds on a page


class Browser(HttpTransport):
    """Times each click, until the next page has arrived."""

    seconds: list[float]
    rng: random.Random

    async def submit(self, page: ServedPage, form: Form, answer: Answer | None) -> ServedPage:
        await asyncio.sleep(self.rng.uniform(*THINKING))
        if "/Consent/" in page.path:
            form = [("consent", "1")]
        began = time.perf_counter()
        following = await super().submit(page, form, answer)
        self.seconds.append(time.perf_counter() - began)
        return following


async def page_times(links: list[str], journal: Journal) -> list[float]:
    seconds: list[float] = []
    async with open_client() as client, asyncio.TaskGroup() as people:
        for number, link in enumerate(links, 1):
            browser, dice = Browser(client, link), RandomAgent(str(number))
            browser.seconds, browser.rng = seconds, random.Random(number)
            people.create_task(play(browser, dice, journal.seat(number), fallback=dice, attended=False))
    return seconds


def main(*, rounds: int = 10) -> None:
    slow = []
    for bots in (0, BOTS):
        with scratch() as folder, stand_in(1) as url, Journal(folder / "people.jsonl") as journal:
            seats = [{"agent": "human", "count": PEOPLE}, *([model_seats(url, bots)] if bots else [])]
            with serving(flipvote(*seats, rounds=rounds), folder) as server:
                seconds = asyncio.run(page_times(server.links, journal))
        slow.append(statistics.quantiles(seconds, n=20)[-1])
        median = statistics.median(seconds)
        print(
            f"{bots} bots, {len(seconds)} pages: median {1000 * median:.1f} ms, 95% {1000 * slow[-1]:.1f} ms"
        )
    verdict("95th percentile with bots against without", slow[1] / slow[0], at_most=3)


if __name__ == "__main__":
    cyclopts.run(main)

"""Seats in a browser: their memory, their calls in a double auction, botex beside them, and plain apps."""

import asyncio
import os
import re
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cyclopts

from benchmarks.measure import ROOT, measure, model_seats, run_study, scratch, verdict
from benchmarks.pyreplicant import LOOPBACK_ONLY
from tests.support.browser_seats import move, text_of
from tests.support.lab import table, write_study
from tests.support.standin import StandIn, schema_of
from tests.support.stock_otree import FOREIGN, StockSession, stock_otree

MARKET = ROOT / "tests" / "projects" / "market"
NO_DOWNLOADS = {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
app = cyclopts.App()


def children(process: int) -> list[int]:
    with suppress(OSError):
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return [int(child) for each in lists for child in each.read_text("utf-8").split()]
    return []


def megabytes_below(process: int) -> float:
    """PSS, which counts a shared page once. Linux only."""
    total = 0.0
    for child in children(process):
        with suppress(OSError, IndexError):
            total += (
                int(Path(f"/proc/{child}/smaps_rollup").read_text("utf-8").split("Pss:")[1].split()[0]) / 1024
            )
        total += megabytes_below(child)
    return total


def browser_megabytes() -> float:
    """All that Seatlab has started: the browser and Playwright's driver."""
    return sum(map(megabytes_below, children(os.getpid())))


@contextmanager
def sampled(*, whole: bool) -> Iterator[list[float]]:
    """Memory, once a second. `whole`: of the Python processes too."""
    samples, done = [0.0], threading.Event()

    def sample() -> None:
        while not done.wait(1):
            samples.append(megabytes_below(os.getpid()) if whole else browser_megabytes())

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


@app.command
def idle(*, seats: int = 30) -> None:
    """Memory while every seat has the market open and waits for its model."""
    measured: list[float] = []

    async def reply(body: Any) -> Any:
        while not measured and model.in_flight < seats:
            await asyncio.sleep(0.2)
        measured[:] = measured or [browser_megabytes()]
        return move(body, None, "Wait")

    with StandIn(reply=reply, record=False) as model, scratch() as folder:
        patient = model_seats(model.url, seats) | {"request_timeout": 600}
        study = {"config": "trading", "settings": {"seconds": 10}, "seats": [patient]}
        run_study(study, folder / "out", project=MARKET)
    verdict(f"Each of {seats} idle seats", measured[0] / seats, at_most=50, unit=" MB")


def trade(body: Any) -> Any:
    """Improves on the best offer of its side while that pays; on its own offer only every other time."""
    read = "\n".join(text_of(message) for message in body["messages"])
    buys = "You buy" in read
    limit, own, best = (
        re.findall(rf"{words} (\w+)\.", read)[-1]
        for words in ("(?:is worth|costs you)", "Your offer:", "Best bid:" if buys else "Best ask:")
    )
    opening, step = 30 if buys else 70, 2 + int(limit) % 7  # equal steps would keep all offers tied
    price = opening if best == "none" else int(best) + (step if buys else -step)
    pays = price <= int(limit) if buys else price >= int(limit)
    holds_out = own == best != "none" and len(body["messages"]) // 2 % 2 == 0
    return move(body, price, "Offer") if pays and not holds_out else move(body, None, "Wait")


@app.command
def auction(*, seats: int = 8) -> None:
    """Calls for each offer, and the memory of seats that trade."""
    with StandIn(reply=trade, record=False) as model, scratch() as folder, sampled(whole=False) as samples:
        run_study(
            {"config": "trading", "seats": [model_seats(model.url, seats)]}, folder / "out", project=MARKET
        )
        offers = sum(row["source"] == "model" for row in table(folder / "out", "messages"))
        trades = sum(3 - int(row["units"]) for row in table(folder / "out", "trading")) // 2
    print(f"{model.calls} calls, {offers} offers, {trades} trades.")
    verdict("Calls for each offer", model.calls / offers, at_most=3, unit="")
    verdict(f"Each of {seats} busy seats", max(samples) / seats, at_most=120, unit=" MB")


def answer_botex(body: Any) -> dict[str, object]:
    answers = {"id_invested": {"reason": "By rule.", "answer": 5}}
    known = {"answers": answers, "understood": True, "confused": False}
    return {name: known.get(name, "By rule.") for name in schema_of(body)["properties"]}


def tell(who: str, seconds: float, megabytes: float, calls: int) -> None:
    print(f"{who}: {seconds:.1f} s, {megabytes:.0f} MB, {calls} calls, at a load of {os.getloadavg()[0]:.0f}")


@app.command
def botex(python: Path, /, *, seats: int = 16) -> None:
    """PYTHON is that of an environment with botex==0.2.0. chromedriver must be installed."""
    with (
        StandIn(1, reply=lambda body: move(body, 5, "Next"), record=False) as model,
        scratch() as folder,
        sampled(whole=True) as ours,
    ):
        study = {"config": "calculator", "seats": [model_seats(model.url, seats)]}
        our_seconds = run_study(study, folder / "out", project=MARKET).wall
        assert [row["invested"] for row in table(folder / "out", "calculator")] == ["5"] * 3 * seats
    tell("Seatlab", our_seconds, max(ours), model.calls)
    env = LOOPBACK_ONLY | NO_DOWNLOADS | {"no_proxy": "127.0.0.1,localhost"}
    env["SE_CHROMEDRIVER"] = str(shutil.which("chromedriver"))
    with (
        StandIn(1, reply=answer_botex, record=False) as model,
        scratch() as folder,
        sampled(whole=True) as theirs,
    ):
        began = time.perf_counter()
        with stock_otree(MARKET, OTREE_PRODUCTION="1") as server:
            script = Path(__file__).with_name("botex_seats.py")
            measure([python.absolute(), "-P", script, server.url, model.url, seats], folder, env)
            rows = server.rows(StockSession("", "", []), "calculator")
            their_seconds = time.perf_counter() - began
    assert [row["player.invested"] for row in rows] == ["5"] * 3 * seats, "botex did not finish"
    tell("botex", their_seconds, max(theirs), model.calls)
    verdict("Less memory", max(theirs) / max(ours), at_least=5)
    verdict("Less time", their_seconds / our_seconds, at_least=3)


@app.command
def plain(earlier: Path, /, *, runs: int = 3) -> None:
    """CPU for an app without scripts. EARLIER is the `seatlab` command of a release without browser seats."""
    study = {"config": "dilemma", "sessions": 5, "seats": [{"agent": "scripted:random", "count": 30}]}
    now, before = [], []
    for _ in range(runs):
        with scratch() as folder:
            now.append(run_study(study, folder / "now", "--workers", 1, project=FOREIGN).cpu)
            options = ["--out", folder / "before", "--workers", 1]
            before.append(
                measure([earlier.absolute(), "run", write_study(folder, study), *options], FOREIGN).cpu
            )
    ours, theirs = statistics.median(now), statistics.median(before)
    print(f"CPU now {ours:.2f} s, and before {theirs:.2f} s.")
    verdict("CPU of a plain app", ours / theirs, at_most=1.05)


if __name__ == "__main__":
    app()

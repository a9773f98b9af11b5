"""Flip a Coin or Vote with model seats: wall time against the longest chain of calls, and prefix caching."""

from collections import Counter, defaultdict
from itertools import takewhile
from pathlib import Path

import cyclopts

from benchmarks.measure import model_seats, run_study, scratch, stand_in, verdict
from llm_bots.chat import Message
from llm_bots.journal import expand_calls
from llm_bots.providers.prices import estimate_tokens
from seatlab.bridge.startup import load_project
from tests.support.lab import calls, table

APP = "flipvote_app"


def longest_chain(out: Path) -> int:
    """The most calls that had to follow each other: a seat's own, and those it waited for on a wait page."""
    load_project(built_in=True)
    import flipvote_app

    made: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    pages = flipvote_app.page_sequence
    rounds = {(int(row["seat"]), row["page"], int(row["round"])) for row in table(out, "decisions")}
    asked = calls(out)
    # Page indexes count on through the rounds, so one call of round 1 fixes the round of every other.
    first = min(call["index"] for call in asked if call["page"] == "ChooseRule")
    first -= pages.index(flipvote_app.ChooseRule)
    for call in asked:
        number = (call["index"] - first) // len(pages) + 1
        assert (call["seat"], call["page"], number) in rounds
        made[number, call["seat"]][call["page"]] += 1
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row in table(out, APP):
        groups[int(row["round"]), int(row["group"])].append(int(row["seat"]))
    chain: Counter[int] = Counter()
    for (number, _), members in sorted(groups.items()):
        for page in pages:
            if page in (flipvote_app.WaitForRule, flipvote_app.WaitForOutcome):
                slowest = max(chain[seat] for seat in members)
                chain.update({seat: slowest - chain[seat] for seat in members})
            chain.update({seat: made[number, seat][page.__name__] for seat in members})
    return max(chain.values())


def cacheable_share(out: Path) -> float:
    """Of all prompt tokens, those in messages that began the same seat's previous request too."""
    previous: dict[int, list[Message]] = defaultdict(list)
    repeated = total = 0
    for call in expand_calls(calls(out)):
        messages = [Message.of(each["role"], each["content"]) for each in call["messages"]]
        same = takewhile(lambda pair: pair[0] == pair[1], zip(previous[call["seat"]], messages, strict=False))
        repeated += estimate_tokens([message for message, _ in same])
        total += estimate_tokens(messages)
        previous[call["seat"]] = messages
    return repeated / total


def main(*, seats: int = 150, rounds: int = 18, latency: float = 1) -> None:
    with scratch() as folder, stand_in(latency) as url:
        study = {"config": "flipvote", "settings": {"rounds": rounds}, "seats": [model_seats(url, seats)]}
        usage = run_study(study, out := folder / "out")
        chain = longest_chain(out)
        print(f"{seats} seats, {rounds} rounds, {len(calls(out))} calls of {latency:g} s: {usage}")
        print(f"The longest chain has {chain} calls and takes {chain * latency:g} s.")
        verdict("Wall time against that chain", usage.wall / (chain * latency), at_most=1.5)
        verdict(
            "Prompt tokens that a prefix cache could serve", 100 * cacheable_share(out), at_least=90, unit="%"
        )


if __name__ == "__main__":
    cyclopts.run(main)

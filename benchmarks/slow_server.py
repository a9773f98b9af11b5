"""More seats than a server that answers one request at a time can serve within the timeout."""

from collections import Counter

import cyclopts

from benchmarks.measure import model_seats, run_study, scratch, verdict
from tests.support.lab import calls
from tests.support.standin import StandIn
from tests.support.studies import flipvote


def main(*, seats: int = 150, rounds: int = 2, latency: float = 1) -> None:
    with scratch() as folder, StandIn(latency, slots=1, record=False) as server:
        usage = run_study(flipvote(model_seats(server.url, seats), rounds=rounds), out := folder / "out")
        outcomes = Counter(call["outcome"] for call in calls(out))
    print(f"{seats} seats, {server.calls} requests of {latency:g} s, {dict(outcomes)}: {usage}")
    verdict("Wall time against the server's own", usage.wall / (outcomes["ok"] * latency), at_most=1.15)


if __name__ == "__main__":
    cyclopts.run(main)

"""The default Flip a Coin or Vote on Claude Sonnet: tokens and cost, against the first release.

The stand-in counts four bytes a token, and bills by Anthropic's rates and cache rules.
"""

import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import cyclopts

from benchmarks.measure import ROOT, run_study, scratch, verdict
from tests.support.billing import Bill
from tests.support.standin import StandIn, answer_to

RELEASE = "17a0ab3"
MODEL = "claude-sonnet-5-6"


def unpack_release(folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def billed(project: Path, out: Path, seats: int, route: dict[str, str]) -> Bill:
    """`python -m seatlab` finds the Seatlab in its working folder first."""
    with StandIn(reply=answer_to, bill=Bill("anthropic"), record=False) as server:
        table = {"count": seats, "base_url": server.url, "reply": "json", **route}
        usage = run_study({"config": "flipvote", "seats": [table]}, out, project=project)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in server.bill.tokens.items())
    print(f"{out.name}: {server.calls:,} calls; tokens: {counts}; ${server.bill.usd:.2f}; {usage}")
    bill: Bill = server.bill
    return bill


def input_tokens(bill: Bill) -> int:
    return int(sum(bill.tokens.values()) - bill.tokens["output"])


def main(*, seats: int = 150) -> None:
    with scratch() as folder:
        release = unpack_release(folder / "source")
        # The release reached Claude through the compatible endpoint only.
        then = billed(release, folder / "release", seats, {"agent": f"openai:{MODEL}"})
        now = billed(ROOT, folder / "now", seats, {"agent": f"anthropic:{MODEL}", "service": "anthropic"})
    verdict("Input tokens against the release", input_tokens(now) / input_tokens(then), at_most=0.5)
    verdict(
        "Of them, read from the cache", 100 * now.tokens["read"] / input_tokens(now), at_least=93, unit="%"
    )
    verdict("Cheaper than the release", then.usd / now.usd, at_least=10)


if __name__ == "__main__":
    cyclopts.run(main)

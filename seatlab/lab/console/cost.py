"""What a study would cost. Its rehearsal needs an oTree of its own, so it runs as a program."""

import json
import subprocess
import sys

from seatlab.lab.console.preflight import Check
from seatlab.lab.console.studies import offers
from seatlab.study.load import Study

_PROGRAM = """
import json, sys, seatlab
found = seatlab.check(sys.argv[1], model=sys.argv[2] or ())
print(json.dumps([found.total("calls"), found.total("cost_usd")]))
"""


def check_cost(study: Study, offer: str, model: str, budget_left: float | None) -> Check:
    if not any(table.seat.model and table.table.count for cell in study.cells for table in cell.tables):
        return Check(
            "Cost", "ok", "No model has a seat at the start. Seats that you hand over may cost money."
        )
    command = [sys.executable, "-P", "-c", _PROGRAM, str(offers()[offer].path), model]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        return Check("Cost", "warning", f"There is no estimate. {last_line}")
    calls, cost = json.loads(done.stdout.splitlines()[-1])
    if cost is None:
        return Check("Cost", "warning", f"About {calls:,.0f} requests, at a price that is not known.")
    detail = f"About {calls:,.0f} requests, for about ${cost:,.2f}."
    if budget_left is not None and cost > budget_left:
        return Check("Cost", "warning", f"{detail} That is more than is left of the budget.")
    return Check("Cost", "ok", detail)

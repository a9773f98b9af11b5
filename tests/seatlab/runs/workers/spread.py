"""What the tests of local and Ray workers share."""

from pathlib import Path

from llm_bots.journal import expand_calls
from tests.support.lab import calls, table
from tests.support.studies import decided

PROJECT = Path(__file__).parents[3] / "projects" / "regrouping"


def study_of_pids(*seats, **settings):
    """Its app leaves a file in PID_FOLDER for each process that takes a bid."""
    return {"config": "regroup", "sessions": 4, "settings": settings, "seats": list(seats)}


def pids(folder):
    return {int(path.name) for path in folder.glob("*")}


def dataset(out):
    """Every table in its order, and every call that was answered, without timings."""
    asked = [
        (call["session"], call["seat"], call["index"], call["attempt"], call["outcome"], call["messages"])
        for call in expand_calls(calls(out))
        if call["reply"]
    ]
    tables = {path.stem: decided(table(out, path.stem)) for path in out.glob("*.csv")}
    tables.get("regroup_bid", []).sort(key=str)  # an ExtraModel's rows stand in the order of arrival
    return tables | {"calls": sorted(asked)}

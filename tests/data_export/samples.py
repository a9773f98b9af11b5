"""Made-up datasets and lab files, and the ways in which people save them again."""

import csv
import re
from random import Random

import pandas as pd
from openpyxl import Workbook

from data_export import rules_of
from data_export.dataset.layout import TableLayout
from data_export.dataset.writer import write_dataset

rules = rules_of("flipvote_app")


def field(name, kind, doc="A field"):
    return {"owner": "player", "name": name, "type": kind, "doc": doc, "use": "round"}


def dataset(folder, fields, rows, *, run=None, factors=(), calls=()):
    """One session of the app `game`. `factors` are a name, a type and a level each."""
    levels = {name: level for name, _, level in factors}
    with write_dataset(folder, {"id": run or str(folder)}) as writer:
        layout = TableLayout(writer, {"game": fields}, {"game": 1}, {name: kind for name, kind, _ in factors})
        layout.add("sessions", {"session": "s"}, levels)
        layout.add("seats", {"session": "s", "seat": 1, "seat_kind": "llm"}, levels)
        for number, row in enumerate(rows, 1):
            layout.add("game", {"session": "s", "seat": 1, "round": number} | row, levels)
        for call in calls:
            writer.add_call(call)
    return folder


def lab_rows(sessions=2, rounds=18):
    """In the lab file's layout. Each session has two matching groups of six."""
    random, rows = Random(1), []
    for session in range(1, sessions + 1):
        treatment = ("right_skewed", "symmetric")[session % 2]
        for period in range(1, rounds + 1):
            offered = random.sample(rules.RULES, 2)
            seats = random.sample(range(1, 7), 6) + random.sample(range(7, 13), 6)
            for group in range(4):
                members = sorted(seats[3 * group : 3 * group + 3])
                for seat, row in zip(members, _group(random, treatment, offered), strict=True):
                    place = {"session": f"0101_{session:04}", "Period": period, "Subject": seat}
                    place |= {"identifier": session * 100 + seat, "matching_group": group + 1}
                    place |= {"session_match": f"{session}_{1 + (seat > 6)}"}
                    place |= {"SelectedPeriod": 2 if period == rounds else ""}
                    person = {"Age": 18 + seat, "Gender": "female", "Orientation": 6, "Party": "Grüne"}
                    rows.append(place | row | person | {"TimeOKStageONEOK": 31})
    return rows


def _group(random, treatment, offered):
    values = rules.TREATMENTS[treatment]
    valuations, reports = random.choices(values, k=3), random.choices(values, k=3)
    picks, lots = random.choices(offered, k=3), [round(random.random(), 8) for _ in range(3)]
    votes, coins = random.choices((0, 1), k=3), random.choices((0, 1), k=3)
    drawn = lots.index(max(lots))
    rule = picks[drawn]
    outcome = rules.play(values, rule, valuations, reports=reports, votes=votes, coin=coins[drawn])
    for i in range(3):
        yield {
            "treatment_number": treatment.replace("_", "-").capitalize(),
            "Rule_1": offered[0],
            "Rule_2": offered[1],
            "Valuation": valuations[i],
            "GroupDecisionVote": picks[i],
            "GroupDecisionRule": rule,
            "rand": lots[i],
            "Draw_random_provision": coins[i],
            "reported_valuation": reports[i] if rule == "AGV" else -10,
            "vote": ("No", "Yes")[votes[i]] if rule == "SM" else -1,
            "transfer": outcome.transfers[i],
            "provision": int(outcome.provision),
            "payoff": outcome.payoffs[i],
        }


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return path


def _is_number(cell):
    return re.fullmatch(r"-?\d*\.?\d+", cell)


def as_german_csv(source, target):
    rows = read_rows(source)
    body = [[cell.replace(".", ",") if _is_number(cell) else cell for cell in row.values()] for row in rows]
    with target.with_suffix(".csv").open("w", encoding="utf-8-sig", newline="") as file:
        header = [name.upper() for name in rows[0]]
        csv.writer(file, delimiter=";").writerows([["Our data"], [], header, body[0], [], *body[1:]])
    return target.with_suffix(".csv")


def as_workbook(source, target):
    rows, book = read_rows(source), Workbook()
    for cells in [["Our data"], list(rows[0]), *(row.values() for row in rows)]:
        book.active.append([float(cell) if _is_number(cell) else cell or None for cell in cells])
    book.save(target.with_suffix(".xlsx"))
    return target.with_suffix(".xlsx")


def as_stata(source, target):
    """As Stata's `import delimited` leaves it: single precision, and a dotted heading as the label."""
    frame = pd.read_csv(source, dtype={"session": str, "session_match": str})
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("float").columns, "float32"))
    labels = {f"v{i}" if "." in name else name.lower(): name for i, name in enumerate(frame.columns)}
    frame.columns = list(labels)
    frame.to_stata(target.with_suffix(".dta"), version=118, write_index=False, variable_labels=labels)
    return target.with_suffix(".dta")


SAVED_AGAIN = [as_german_csv, as_workbook, as_stata]


def tables_of(folder):
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.csv")}

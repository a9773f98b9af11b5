"""Read the rows of Hoffmann and Renes's (2021) lab file, and check them against the game's rules."""

import re
from collections.abc import Mapping
from decimal import Decimal
from operator import attrgetter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from data_export.errors import SeatlabError
from data_export.files import Row, Table, column_name
from data_export.game_rules import rules_of
from data_export.importers.checking import Checker, grouped

if TYPE_CHECKING:
    from flipvote_app import rules
else:
    rules = rules_of("flipvote_app")

ROUNDS, EX_ANTE_ROUNDS = 18, 12
_TOLERANCE = Decimal("0.007")  # the lab rounded some transfers to cents
_RULES = {rule.casefold(): rule for rule in rules.RULES}

# By our name: the file's column, and its type, its range or its words.
REQUIRED: dict[str, tuple[str, Any]] = {
    "session": ("session", "text"),
    "round": ("Period", range(1, ROUNDS + 1)),
    "seat": ("Subject", range(1, 10_000)),
    "participant": ("identifier", "text"),
    "pool": ("session_match", "text"),
    "group": ("matching_group", range(1, 10_000)),
    "treatment": ("treatment_number", {name.replace("_", ""): name for name in rules.TREATMENTS}),
    "rule_1": ("Rule_1", _RULES),
    "rule_2": ("Rule_2", _RULES),
    "valuation": ("Valuation", "number"),
    "choice": ("GroupDecisionVote", _RULES),
    "group_rule": ("GroupDecisionRule", _RULES),
    "lot": ("rand", "number"),
    "own_coin": ("Draw_random_provision", "boolean"),
    "report": ("reported_valuation", "number"),
    "vote": ("vote", {"yes": 1, "1": 1, "no": 0, "0": 0, "-1": None}),
    "transfer": ("transfer", "number"),
    "provision": ("provision", "boolean"),
    "payoff": ("payoff", "number"),
}
QUESTIONNAIRE: dict[str, tuple[str, Any]] = {
    "age": ("Age", range(14, 121)),
    "gender": ("Gender", {"male": "male", "female": "female", "1": "male", "2": "female"}),
    "field_of_study": ("Study_Subject", "text"),
    "left_right": ("Orientation", range(1, 12)),
    "party": ("Party", "text"),
    "risk_self": ("risk_self", range(11)),
    "risk_others": ("risk_others", range(11)),
}
_OPTIONAL: dict[str, tuple[str, Any]] = {
    "selected": ("SelectedPeriod", range(ROUNDS + 1)),  # 0 or empty until it was drawn
    "ad_interim": ("ad_interim_round", "boolean"),
    "choice_clock": ("TimeOKStageONEOK", "number"),
    "report_clock": ("TimeWertschaetbenStageTWOAGVOK", "number"),
    "vote_clock": ("TimeStimmeAbgebenStageTWOK2OK", "number"),
}
_COLUMNS = REQUIRED | QUESTIONNAIRE | _OPTIONAL
_NAMES = {name: column_name(heading) for name, (heading, _) in _COLUMNS.items()}
_NO_REPORT = -10

LabRow = SimpleNamespace  # the names above, with `line`, `position`, `drawn_member` and `coin`


def read_rows(table: Table) -> list[LabRow]:
    """In the order of session, round, group and seat."""
    if missing := [heading for name, (heading, _) in REQUIRED.items() if _NAMES[name] not in table.headings]:
        raise SeatlabError(
            f"{table.path} looks like the lab file, but lacks the columns {', '.join(missing)}."
        )
    numeric = [_NAMES[name] for name, (_, kind) in REQUIRED.items() if kind == "number"]
    checker = Checker(table, numeric)
    rows = [_read_row(checker, row) for row in table.rows]
    checker.stop_if_wrong()
    rows.sort(key=attrgetter("session", "round", "group", "seat"))
    for row in rows:
        _check_row(checker, row)
    _check_sessions(checker, rows)
    checker.stop_if_wrong()
    for group in grouped(rows, attrgetter("session", "round", "group")).values():
        _settle_group(checker, group)
    checker.stop_if_wrong()
    return rows


def _read_row(checker: Checker, row: Row) -> LabRow:
    read = LabRow(line=row.line, **{name: _read_cell(checker, row, name) for name in _COLUMNS})
    read.report = None if read.report == _NO_REPORT else read.report
    return read


def _read_cell(checker: Checker, row: Row, name: str) -> Any:
    column, kind = _NAMES[name], _COLUMNS[name][1]
    required = name in REQUIRED and name not in ("report", "vote")
    plain = "integer" if isinstance(kind, range) else "text" if isinstance(kind, Mapping) else kind
    if (value := checker.value(row, column, plain, required=required)) is None:
        return None
    if isinstance(kind, range) and value not in kind:
        checker.reject(row, column, f"is not between {kind[0]} and {kind[-1]}")
    if isinstance(kind, Mapping):
        word = re.sub(r"(?<=[a-z])[-_ ]|[.,]0+$", "", value.casefold())
        if word not in kind:
            checker.reject(row, column, f"is none of {', '.join(kind)}")
        return kind.get(word)
    # The lab's software kept 0.42 as 0.41999999.
    return round(value, 5) if name in ("transfer", "payoff") and abs(value) < 1000 else value


def _check_row(checker: Checker, row: LabRow) -> None:
    values = rules.TREATMENTS[row.treatment]
    for wrong, problem in [
        (row.valuation not in values, f"the valuation {row.valuation} does not occur in {row.treatment}"),
        (row.rule_1 == row.rule_2, f"{row.rule_1} is offered against itself"),
        (row.choice not in (row.rule_1, row.rule_2), f"the pick {row.choice} was not offered"),
        (row.report not in (None, *values), f"the report {row.report} does not occur in {row.treatment}"),
        (
            (row.report is None) == (row.group_rule == "AGV"),
            "there must be a report under AGV, and only then",
        ),
        ((row.vote is None) == (row.group_rule == "SM"), "there must be a vote under SM, and only then"),
        (row.ad_interim not in (None, row.round > EX_ANTE_ROUNDS), "ad_interim_round contradicts Period"),
    ]:
        if wrong:
            checker.report(row.line, problem)


def _same(checker: Checker, rows: list[LabRow], within: str, *names: str) -> None:
    for name in names:
        checker.same(_COLUMNS[name][0], within, {row.line: getattr(row, name) for row in rows})


def _check_sessions(checker: Checker, rows: list[LabRow]) -> None:
    for own in grouped(rows, attrgetter("participant")).values():
        _same(checker, own, "identifier", "session", "seat")
    for session in grouped(rows, attrgetter("session")).values():
        _same(checker, session, "session", "treatment")
        _same(checker, [row for row in session if row.selected], "session", "selected")
        rounds = grouped(session, attrgetter("round"))
        for own in rounds.values():
            _same(checker, own, "session and period", "rule_1", "rule_2")
        for seat, own in grouped(session, attrgetter("seat")).items():
            _same(checker, own, "subject", "participant", "pool", *QUESTIONNAIRE)
            played = grouped(own, attrgetter("round"))
            for first, *repeats in played.values():
                for row in repeats:
                    checker.report(row.line, f"this subject and period are on line {first.line} too")
            if gaps := [str(number) for number in range(1, max(rounds) + 1) if number not in played]:
                checker.report(own[0].line, f"subject {seat} has no row for period {', '.join(gaps)}")


def _settle_group(checker: Checker, group: list[LabRow]) -> None:
    """Adds what follows from the whole group, and compares the recorded outcome with the rules'."""
    first = group[0]
    if len(group) != rules.GROUP_SIZE:
        for row in group:
            checker.report(row.line, f"group {row.group} of period {row.round} has {len(group)} members")
        return
    _same(checker, group, "group", "pool", "group_rule")
    if len({row.group_rule for row in group}) > 1:
        return
    runner_up, drawn = sorted(group, key=attrgetter("lot"))[-2:]
    if drawn.lot == runner_up.lot:
        checker.report(
            drawn.line, f"rand equals that on line {runner_up.line}, so the drawn member is unknown"
        )
    elif drawn.choice != first.group_rule:
        checker.report(
            drawn.line, f"the drawn member picked {drawn.choice}, but the rule is {first.group_rule}"
        )
    outcome = rules.play(
        rules.TREATMENTS[first.treatment],
        first.group_rule,
        [row.valuation for row in group],
        reports=[row.report for row in group],
        votes=[row.vote for row in group],
        coin=drawn.own_coin,
    )
    for place, row in enumerate(group):
        row.position, row.drawn_member, row.coin = place + 1, row is drawn, drawn.own_coin
        expected: dict[str, int | Decimal] = {
            "provision": int(outcome.provision),
            "transfer": outcome.transfers[place],
            "payoff": outcome.payoffs[place],
        }
        for name, right in expected.items():
            if abs((recorded := Decimal(getattr(row, name))) - right) > _TOLERANCE:
                checker.report(row.line, f"{name} is {recorded.normalize():f}, but the rules give {right}")

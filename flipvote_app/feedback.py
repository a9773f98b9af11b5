"""What a seat is told about its own rounds. Nothing here knows another seat's valuation or decision."""

from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from seatlab.kit.flow import OWN_DRAW
from seatlab.kit.markup import Markup, callout, facts, join, table
from seatlab.kit.wording import Texts


class Played(NamedTuple):
    rule: str
    valuation: Decimal
    decision: Decimal | int | None  # the statement or the vote
    provision: bool
    transfer: Decimal
    payoff: Decimal
    choice: str | None = None  # practice rounds have none
    choice_drawn: bool = False
    decision_drawn: bool = False


def rule_in_force(t: Texts, key: str, rule: str) -> Markup:
    return t(key, rule=t(f"rules.{rule}.name"), summary=t(f"rules.{rule}.summary"))


def result(t: Texts, played: Played, others: Sequence[Decimal | int] = ()) -> Markup:
    """`others` are the computer's statements or votes in a practice round."""
    verdict = t("results.carried_out" if played.provision else "results.not_carried_out")
    if played.rule == "RAND":
        verdict = join(t("results.heads" if played.provision else "results.tails"), " ", verdict)
    rows = [(t("results.choice"), t(f"rules.{played.choice}.name"))] if played.choice else []
    rows += [
        (t("results.rule"), t(f"rules.{played.rule}.name")),
        (t("results.valuation"), t.money(played.valuation, signed=True)),
    ]
    if played.decision is not None:
        field = "report" if played.rule == "AGV" else "vote"
        rows.append((t(f"results.{field}"), _decision(t, played)))
        if others:
            first, last = (_decision(t, played._replace(decision=each)) for each in others)
            rows.append((t(f"practice.others.{field}"), t("kit.list", first=first, last=last)))
    if played.rule == "AGV":
        rows.append((t("results.transfer"), t.money(played.transfer, signed=True)))
    rows.append((t("results.payoff"), t.money(played.payoff, signed=True)))
    return callout(verdict) + facts(rows)


def history(t: Texts, rounds: Sequence[Played]) -> Markup:
    columns = ("round", "choice", "rule", "valuation", "decision", "provision", "transfer", "payoff")
    rows = [(number, *_history_row(t, played)) for number, played in enumerate(rounds, 1)]
    return table(t("history.caption"), [t(f"history.{column}") for column in columns], rows)


@lru_cache(maxsize=4096)
def _history_row(t: Texts, played: Played) -> tuple[str, ...]:
    return (
        join(t(f"rules.{played.choice}.name"), OWN_DRAW if played.choice_drawn else ""),
        t(f"rules.{played.rule}.name"),
        t.money(played.valuation, signed=True),
        join(_decision(t, played), OWN_DRAW if played.decision_drawn else ""),
        t("kit.yes" if played.provision else "kit.no"),
        t.money(played.transfer, signed=True) if played.rule == "AGV" else "–",
        t.money(played.payoff, signed=True),
    )


def _decision(t: Texts, played: Played) -> str:
    if played.decision is None:
        return "–"
    if played.rule == "AGV":
        return t.money(Decimal(played.decision), signed=True)
    return t("kit.yes" if played.decision else "kit.no")

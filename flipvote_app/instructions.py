"""The instructions, in blocks. Decision pages fold in the very same blocks, so a model reads them once."""

from decimal import Decimal
from functools import lru_cache
from itertools import combinations_with_replacement

from seatlab.kit.markup import Markup, folded, join, section, table
from seatlab.kit.wording import Texts

from . import rules
from .settings import Settings


@lru_cache(maxsize=256)
def opening(t: Texts, settings: Settings) -> dict[str, object]:
    """Variables for Instructions.html."""
    return {
        "last": settings.last_ex_ante_round,
        "next": settings.last_ex_ante_round + 1,
        "budget": t.money(settings.participation_fee),
        "game": _game(t, settings, settings.stage(1)),
        "all_rules": _rules_with_table(t, settings, rules.RULES) if settings.rules_shown == "all" else "",
    }


def steps(t: Texts, stage: str) -> Markup:
    return section(
        t("instructions.steps_heading"), t(f"instructions.steps.{stage}"), t("instructions.secret")
    )


@lru_cache(maxsize=1024)
def reference(t: Texts, settings: Settings, stage: str, in_play: tuple[str, ...]) -> Markup:
    """The closed panels under a decision."""
    shown = rules.RULES if settings.rules_shown == "all" else in_play
    return join(
        folded(t("reference.game"), _game(t, settings, stage)),
        folded(t("reference.rules"), _rules(t, settings, shown)),
        folded(t("reference.transfers"), _transfers(t, settings)) if "AGV" in shown else "",
    )


@lru_cache(maxsize=1024)
def offered_rules(t: Texts, settings: Settings, offered: tuple[str, ...]) -> Markup:
    """A reminder of the two rules, or all about them where the instructions left them out."""
    if settings.rules_shown == "offered":
        return _rules_with_table(t, settings, offered)
    cards = (_card(t, rule, Markup("<p>{}</p>").format(t(f"rules.{rule}.summary"))) for rule in offered)
    return Markup('<div class="offer">{}</div>').format(join(*cards))


def _game(t: Texts, settings: Settings, stage: str) -> Markup:
    *others, last = (t.money(value, signed=True) for value in settings.values)
    values = t("instructions.values", first=Markup(", ").join(others), last=last)
    project = t("instructions.project", values=values, zero=t.money(Decimal(0)))
    return section(t("instructions.project_heading"), project) + steps(t, stage)


def _rules_with_table(t: Texts, settings: Settings, shown: tuple[str, ...]) -> Markup:
    transfers = section(t("transfers.heading"), _transfers(t, settings)) if "AGV" in shown else ""
    return section(t("instructions.rules_heading"), _rules(t, settings, shown)) + transfers


def _rules(t: Texts, settings: Settings, shown: tuple[str, ...]) -> Markup:
    # The lab told its subjects this. For other valuations it can be false, and is then left out.
    truth = t("rules.AGV.truth") if rules.truth_is_best_reply(settings.values) else ""
    return join(*(_card(t, rule, t(f"rules.{rule}.text"), truth if rule == "AGV" else "") for rule in shown))


def _card(t: Texts, rule: str, *text: str) -> Markup:
    return Markup('<section class="rule"><h4>{}</h4>{}</section>').format(
        t(f"rules.{rule}.name"), join(*text)
    )


def _transfers(t: Texts, settings: Settings) -> Markup:
    values = settings.values
    signed = {value: t.money(value, signed=True) for value in values}
    head = [t("transfers.others"), *(t("transfers.own", value=signed[value]) for value in values)]
    rows = [
        [
            t("kit.list", first=signed[a], last=signed[b]),
            *(t.money(rules.transfer(values, own, (a, b)), signed=True) for own in values),
        ]
        for a, b in combinations_with_replacement(values, 2)
    ]
    own, a, b = values[0], values[1], values[2]
    amount = t.money(rules.transfer(values, own, (a, b)), signed=True)
    example = t("transfers.example", own=signed[own], a=signed[a], b=signed[b], transfer=amount)
    return table(t("transfers.caption"), head, rows) + example

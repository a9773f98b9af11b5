"""What the game asks: decisions, the comprehension quiz and the questionnaire."""

from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache, partial
from itertools import product

from seatlab.kit.questions import Choice, FormQuestion, ShortText, WholeNumber
from seatlab.kit.quiz import QuizItem, amount_item
from seatlab.kit.wording import Texts

from . import rules
from .settings import Settings

DECISION_FIELDS = {"AGV": "report", "SM": "vote"}  # the other two rules ask nothing


@lru_cache(maxsize=1024)
def choice(t: Texts, offered: tuple[str, ...]) -> Choice:
    options = [(rule, t(f"rules.{rule}.name")) for rule in offered]
    return Choice(field="choice", label=t("choose.question"), options=options, compact=True)


@lru_cache(maxsize=1024)
def decision(t: Texts, values: rules.Values, rule: str, prefix: str = "") -> Choice:
    if rule == "AGV":
        options: list[tuple[Decimal | int, str]] = [(value, t.money(value, signed=True)) for value in values]
    else:
        options = [(1, t("kit.yes")), (0, t("kit.no"))]
    field = DECISION_FIELDS[rule]
    return Choice(field=prefix + field, label=t(f"decide.{field}"), options=options, compact=True)


@lru_cache(maxsize=256)
def quiz_items(t: Texts, settings: Settings) -> list[QuizItem]:
    values, budget, zero = settings.values, settings.participation_fee, Decimal(0)
    lowest, low, _, highest = values
    words = {
        "budget": t.money(budget),
        "lowest": t.money(lowest, signed=True),
        "low": t.money(low, signed=True),
        "highest": t.money(highest, signed=True),
    }

    def item(name: str, options: list[str], right: int) -> QuizItem:
        return QuizItem(t(f"quiz.{name}.question", **words), options, right, t(f"quiz.{name}.hint"))

    def worded(name: str, right: int) -> QuizItem:
        return item(name, [t(f"quiz.{name}.{letter}") for letter in "abc"], right)

    def amount(name: str, right: Decimal, wrong: Iterable[Decimal], signed: bool = True) -> QuizItem:
        question, hint = t(f"quiz.{name}.question", **words), t(f"quiz.{name}.hint")
        return amount_item(question, hint, right, wrong, partial(t.money, signed=signed))

    stated = [low, lowest, highest]
    outcome = rules.play(values, "AGV", stated, reports=stated)
    transfers = [rules.transfer(values, own, others) for own, *others in product(values, repeat=3)]
    return [
        amount("payment", budget + low, [budget, *(budget + value for value in values)], signed=False),
        worded("others", right=2),
        worded("drawn", right=1),
        amount("no_project", zero, reversed(values)),
        amount("outvoted", lowest, [zero, *values]),
        item("sum", [t("kit.yes"), t("kit.no")], 0 if outcome.provision else 1),
        amount("transfer", outcome.transfers[0], [*transfers, *values]),
    ]


@lru_cache(maxsize=256)
def questionnaire(t: Texts) -> list[FormQuestion]:
    no_answer = (None, t("kit.no_answer"))
    genders = [(name, t(f"questionnaire.genders.{name}")) for name in ("female", "male", "other")]

    def label(field: str) -> str:
        return t(f"questionnaire.{field}")

    def scale(field: str, first: int, required: bool) -> Choice:
        options: list[tuple[int | None, str]] = [(point, str(point)) for point in range(first, first + 11)]
        options += [] if required else [no_answer]
        return Choice(field=field, label=label(field), options=options, required=required, compact=True)

    return [
        WholeNumber(field="age", label=label("age"), minimum=14, maximum=120, required=False),
        Choice(
            field="gender", label=label("gender"), options=[*genders, no_answer], required=False, compact=True
        ),
        ShortText(field="field_of_study", label=label("field_of_study"), max_length=100, required=False),
        scale("left_right", first=1, required=False),
        ShortText(field="party", label=label("party"), max_length=100, required=False),
        scale("risk_self", first=0, required=True),
        scale("risk_others", first=0, required=True),
    ]

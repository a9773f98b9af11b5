"""Turns labelled controls into Questions, and answers to them into what a browser posts."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from llm_bots.pages.reading.controls import Controls, Group, offered_options, pair_of
from llm_bots.pages.reading.labels import Wording
from llm_bots.pages.reading.nodes import Node, attribute, classes, option_value
from llm_bots.screen import FORMATS, Option, Question, to_number
from llm_bots.transport import Form

WAIT = "Wait until the time is up"


class Control(NamedTuple):
    """An input of a page that is open in a browser."""

    number: int
    kind: str
    checked: bool


@dataclass(frozen=True)
class Field:
    question: Question
    name: str
    ticks: Mapping[str | None, Form] | None = None  # what each option posts; under None, what a blank does
    waiting: str | None = None  # the value of the option that lets the time run out
    controls: tuple[Control, ...] = ()  # of radios, one for each option
    is_button: bool = False

    def post(self, value: str | None) -> Form:
        if self.ticks is None:
            return ((self.name, value or ""),)
        return self.ticks[value] if value is not None else self.ticks.get(None, ())


def fields_of(controls: Controls, wordings: list[Wording], *, refused: bool) -> list[Field]:
    names = Counter(group.name for group in controls.groups)
    fields: list[Field] = []
    for number, (group, wording) in enumerate(zip(controls.groups, wordings, strict=True), start=1):
        field, preset = _field(group, wording, controls)
        notes = wording.notes + _hints(group, field.question)
        if preset and not refused:  # on a refused page the inputs hold the seat's own last answer
            notes.append(f"{'now' if _controls(group) else 'preset'}: {preset}")
        label = wording.label or attribute(group.first, "placeholder") or f"Question {number}"
        question = replace(
            field.question,
            field=group.name if names[group.name] == 1 else f"{group.name}#{number}",
            label=" ".join([label, *(f"({note})" for note in notes)]),
            error=wording.error,
        )
        fields.append(
            replace(field, question=question, controls=_controls(group), is_button=group.kind == "submit")
        )
    return fields


def _controls(group: Group) -> tuple[Control, ...]:
    if "data-seat" not in group.first.attrs:
        return ()
    marked = [node for node in group.nodes if attribute(node, "data-seat").isdecimal()]
    return tuple(
        Control(int(attribute(node, "data-seat")), group.kind, "checked" in node.attrs) for node in marked
    )


def _field(group: Group, wording: Wording, controls: Controls) -> tuple[Field, str]:
    """The question without its wording, and what it holds before anybody touches it."""
    match group.kind:
        case "checkbox":
            return _checkbox(group), "Yes" if "checked" in group.first.attrs else ""
        case "radio":
            checked = [at for at, node in enumerate(group.nodes) if "checked" in node.attrs]
            field = _ticked_choice(group, wording, required=bool(checked) or _must_choose(group))
            return field, field.question.options[checked[-1]].label if checked else ""
        case "submit" if group.or_wait:
            return _press_or_wait(group, wording), ""
        case "submit":
            required = all(attribute(node, "name") for node in controls.submits)
            return _ticked_choice(group, wording, required=required), ""
        case "select":
            return _select(group)
    shown = group.first.text() if group.kind == "textarea" else attribute(group.first, "value")
    question = _number(group) or _text(group)
    return Field(question, group.name), "" if group.kind == "password" else " ".join(shown.split())


def _must_choose(group: Group) -> bool:
    """oTree marks its own required widgets. Authors rarely mark theirs, and leave the check to the server."""
    node = group.first
    by_otree = re.fullmatch(rf"id_{re.escape(group.name)}(-\d+)?", node.id or "") and (
        classes(node) in (["form-check-input"], ["form-select"])
    )
    return not by_otree or any("required" in node.attrs for node in group.nodes)


def _checkbox(group: Group) -> Field:
    # An unticked box is left out of the form: oTree reads "False" and "0" as ticked.
    # Without blank=True oTree marks the box as required, and nobody gets past it unticked.
    both = (Option("Yes", "True"), Option("No", "False"))
    options = both[:1] if "required" in group.first.attrs else both
    ticks: dict[str | None, Form] = {"True": (pair_of(group.first),), "False": ()}
    return Field(Question(group.name, "", "choice", options), group.name, ticks)


def _ticked_choice(group: Group, wording: Wording, *, required: bool) -> Field:
    pairs = [pair_of(node) for node in group.nodes]
    values = _apart([it if name == group.name and it.strip() else f"{name}={it}" for name, it in pairs])
    options = _distinct(list(zip(wording.options, values, strict=True)))
    ticks: dict[str | None, Form] = {value: (pair,) for value, pair in zip(values, pairs, strict=True)}
    return Field(Question(group.name, "", "choice", options, required=required), group.name, ticks)


def _press_or_wait(group: Group, wording: Wording) -> Field:
    field = _ticked_choice(group, wording, required=True)
    (press,) = field.question.options
    waiting = "False" if press.value in ("True", "true", "1") else "wait"  # so that a strategy can say False
    question = replace(field.question, options=(press, Option(WAIT, waiting)))
    return Field(question, group.name, {press.value: (pair_of(group.first),), waiting: ()}, waiting)


def _select(group: Group) -> tuple[Field, str]:
    nodes = offered_options(group.first)
    offered = [node for node in nodes if option_value(node).strip()]
    posted = [option_value(node) for node in offered]
    options = _distinct(list(zip(map(_option_text, offered), _apart(posted), strict=True)))
    chosen = (option for option, node in zip(options, offered, strict=True) if "selected" in node.attrs)
    required = "" not in map(option_value, nodes) or _must_choose(group)
    question = Question(group.name, "", "choice", options, required=required)
    ticks: dict[str | None, Form] = {None: ((group.name, ""),)}
    ticks |= {option.value: ((group.name, value),) for option, value in zip(options, posted, strict=True)}
    return Field(question, group.name, ticks), next((option.label for option in chosen), "")


def _apart(values: list[str]) -> list[str]:
    """Options may post the same value. The second is then called `VALUE#2`."""
    seen: Counter[str] = Counter()
    distinct = []
    for value in values:
        seen[value] += 1
        distinct.append(value if seen[value] == 1 else f"{value}#{seen[value]}")
    return distinct


def _option_text(node: Node) -> str:
    heading = attribute(node.parent, "label") if node.parent and node.parent.tag == "optgroup" else ""
    text = " ".join((attribute(node, "label") or node.text()).split())
    return f"{heading}: {text}" if heading else text


def _distinct(options: list[tuple[str, str]]) -> tuple[Option, ...]:
    """Options that look the same, such as the middle points of a scale, are told apart by their position."""
    counts = Counter(label for label, _ in options)
    return tuple(
        Option(
            label if label and counts[label] == 1 else f"{label} (option {at} of {len(options)})".strip(),
            value,
        )
        for at, (label, value) in enumerate(options, start=1)
    )


def _number(group: Group) -> Question | None:
    given = group.first.attributes
    minimum, maximum = to_number(given.get("min")), to_number(given.get("max"))
    question = Question(group.name, "", "number", (), minimum, maximum, required="required" in given)
    if group.kind == "text":
        # oTree's decimal boxes are text boxes; where the minimum is negative, their inputmode is empty.
        decimal = "inputmode" in given and (given["inputmode"] or "") in ("", "decimal")
        return question if decimal or minimum is not None or maximum is not None else None
    if group.kind not in ("number", "range"):
        return None
    if group.kind == "range":
        maximum = Decimal(100) if maximum is None else maximum
        question = replace(question, minimum=minimum or Decimal(0), maximum=maximum, required=True)
    if (given.get("step") or "").lower() == "any":
        return question
    step = abs(to_number(given.get("step")) or Decimal(1))
    if step != int(step) or (group.kind == "range" and minimum and minimum != int(minimum)):
        return replace(question, step=step)
    return replace(question, kind="integer", step=step if step != 1 else None)


def _text(group: Group) -> Question:
    limit = attribute(group.first, "maxlength")
    max_length = int(limit) if limit.isdecimal() else None
    return Question(group.name, "", "text", max_length=max_length, required="required" in group.first.attrs)


def _hints(group: Group, question: Question) -> list[str]:
    """What the look of a control tells a person."""
    hints = [f"in steps of {question.step:f}"] if question.step else []
    return hints + ([FORMATS[group.kind][0]] if group.kind in FORMATS else [])

"""What a model is asked to send back for a page: in words, and as a JSON schema."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from math import ceil, floor
from typing import Any

from llm_bots.chat import ReplyMode
from llm_bots.prompts.frame import Frame
from llm_bots.prompts.replies import InvalidReply, answer_keys
from llm_bots.screen import Option, Question
from llm_bots.settings import ModelSettings

MAX_ENUM = 250  # above this, providers limit a strict schema's options; replies are checked in any case


class ReplyForm:
    def __init__(self, settings: ModelSettings, frame: Frame, mode: ReplyMode) -> None:
        self.mode = mode
        self._settings = settings
        self._frame = frame

    def cased(self, text: str) -> str:
        case = self._settings.case
        return text.upper() if case == "upper" else text.lower() if case == "lower" else text

    def as_shown(self, question: Question) -> Question:
        """The question with its options in the letter case of the prompt."""
        options = tuple(Option(self.cased(option.label), option.value) for option in question.options)
        return replace(question, options=options)

    def question(self, key: str, label: str, question: Question, *, is_explained: bool) -> str:
        """`is_explained` says that the model has been told how to answer a choice."""
        return self._frame("question", key=key, label=label, expected=self._expected(question, is_explained))

    @property
    def is_a_treatment(self) -> bool:
        """Thinking step by step is meant for each decision, and would fade if it were asked once."""
        return self._settings.reasoning == "step_by_step"

    def how_to_reply(self, questions: Sequence[Question]) -> str:
        frame, settings, keys = self._frame, self._settings, self._keys(questions)
        if self.mode == "text":
            lines = [frame("reply_text", shape="\n".join(f"{key}: ..." for key in keys))]
        else:
            lines = [frame("reply_json", shape="{" + ", ".join(f'"{key}": ...' for key in keys) + "}")]
        if settings.reasoning != "none":
            lines.append(frame(settings.reasoning))
        if settings.reasoning == "step_by_step" and settings.steps:
            lines.append(frame("steps", steps=settings.steps))
        if settings.memory == "notes":
            lines.append(frame("write_notes"))
        return "\n".join(filter(None, lines))

    def explain(self, invalid: InvalidReply, questions: Sequence[Question]) -> str:
        expected = {key: self._expected(question) for key, question in answer_keys(questions).items()}
        return "\n".join(
            self._frame(problem, key=key, expected=expected.get(key, ""))
            for key, problem in invalid.problems.items()
        )

    def schema(self, questions: Sequence[Question]) -> Mapping[str, Any] | None:
        if self.mode != "schema":
            return None
        asked = answer_keys(questions)
        properties = {
            self.cased(key): _value_schema(self.as_shown(asked[key])) if key in asked else {"type": "string"}
            for key in self._keys(questions)
        }
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def _keys(self, questions: Sequence[Question]) -> list[str]:
        """In the order in which the model writes them, which is what makes a reason come before an answer."""
        reasoning = self._settings.reasoning
        return [
            *(["reason"] if reasoning == "step_by_step" else []),
            *answer_keys(questions),
            *(["reason"] if reasoning == "brief" else []),
            *(["notes"] if self._settings.memory == "notes" else []),
        ]

    def _expected(self, question: Question, is_explained: bool = False) -> str:
        frame = self._frame
        options = "\n".join(frame("option", label=option.label) for option in question.options)
        sentences = [frame("options" if options and is_explained else question.kind, options=options)]
        if question.kind in ("integer", "number"):
            bounds = {"minimum": question.minimum, "maximum": question.maximum}
            sentences += [frame(end, **{end: f"{at:f}"}) for end, at in bounds.items() if at is not None]
        if question.kind == "text" and question.max_length is not None:
            sentences.append(frame("max_length", max_length=question.max_length))
        if not question.required:
            sentences.append(frame("optional_text" if self.mode == "text" else "optional_json"))
        return ("\n" if options else " ").join(filter(None, sentences))


def _value_schema(question: Question) -> dict[str, Any]:
    numeric = question.kind in ("integer", "number")
    schema: dict[str, Any] = {"type": question.kind if numeric else "string"}
    if 0 < len(question.options) <= MAX_ENUM:
        schema["enum"] = [option.label for option in question.options]
    if stops := _stops(question):
        schema["enum"] = stops
    if numeric and question.minimum is not None:
        schema["minimum"] = ceil(question.minimum) if question.kind == "integer" else _json(question.minimum)
    if numeric and question.maximum is not None:
        schema["maximum"] = floor(question.maximum) if question.kind == "integer" else _json(question.maximum)
    if question.kind == "text" and question.max_length is not None:
        schema["maxLength"] = question.max_length
    return schema if question.required else {"anyOf": [schema, {"type": "null"}]}


def _stops(question: Question) -> list[int | float]:
    """The values of a slider or box that moves in steps, if they are few enough to list."""
    low, high, step = question.minimum, question.maximum, question.step
    if not step or low is None or high is None or high - low >= step * MAX_ENUM:
        return []
    return [_json(low + step * count) for count in range(int((high - low) / step) + 1)]


def _json(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)

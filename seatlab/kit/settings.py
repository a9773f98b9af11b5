"""The settings that all built-in apps share, and reading an app's Settings from a session config."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from data_export.errors import SeatlabError, suggest

from .contract import AppSettings

LANGUAGES = ("en", "de")
S = TypeVar("S", bound=AppSettings)
_validated: dict[tuple[type, str], Any] = {}


def one_of(what: str, names: Iterable[str]) -> BeforeValidator:
    valid = tuple(names)

    def check(value: object) -> object:
        if value not in valid:
            raise ValueError(f'There is no {what} "{value}". {suggest(value, valid)}')
        return value

    return BeforeValidator(check)


def _as_list(value: object) -> object:
    if isinstance(value, str):
        return re.findall(r"[^\s,\[\]]+", value)
    return [value] if isinstance(value, int | float) else value


def _plain_decimal(value: object) -> object:
    """oTree's currency classes round the result of every sum."""
    return Decimal(value) if isinstance(value, Decimal) else value


def _check_currency(code: str) -> str:
    if not re.fullmatch("[A-Z]{3}", code):
        raise ValueError(f'"{code}" is no currency code. Use three capital letters, such as EUR or USD.')
    return code


# oTree's admin form edits only single values, so a list may also be written "9, 12".
LISTED = BeforeValidator(_as_list)
Amount = Annotated[Decimal, Field(ge=-1_000_000, le=1_000_000), BeforeValidator(_plain_decimal)]
Language = Annotated[str, one_of("language", LANGUAGES)]
CurrencyCode = Annotated[str, AfterValidator(_check_currency)]
Seconds = Annotated[int, Field(ge=0, le=7 * 24 * 3600)]


class GameSettings(AppSettings):
    language: Language
    currency: CurrencyCode
    timeout_seconds: Seconds  # 0: no time limit
    reading_timeout_seconds: Seconds  # for long pages, such as instructions; 0: as timeout_seconds
    participation_fee: Amount


class GuestSettings(AppSettings):
    """For apps that users add to their own projects, whose configs need none of our keys."""

    language: Language = "en"
    currency: CurrencyCode | None = None  # None: amounts are written by the project's own currency settings
    timeout_seconds: Seconds = 0
    reading_timeout_seconds: Seconds = 0


def read(kind: type[S], config: Mapping[str, Any]) -> S:
    """The validated settings. Every page asks for them, so each distinct config is validated once."""
    values = {name: config[name] for name in kind.__pydantic_fields__ if name in config}
    key = (kind, repr(values))
    if key not in _validated:
        try:
            _validated[key] = kind.model_validate(values)
        except ValidationError as error:
            raise SeatlabError("\n".join(map(_sentence, error.errors()))) from None
    return _validated[key]


def _sentence(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    return f"Setting {problem['loc'][0]}: {message}" if problem["loc"] else message

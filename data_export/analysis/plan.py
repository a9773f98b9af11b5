"""The [analysis] table of a study file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from data_export.errors import SeatlabError, suggest

if TYPE_CHECKING:
    from data_export.dataset.pooling import Data

# Contrasts that are no factor of the study.
COMPOSITION, SEAT_KIND, MODEL, CELL = ALWAYS_THERE = ("composition", "seat_kind", "model", "cell")
SHARES = "shares"  # the key of the margin for all shares

Name = Annotated[str, Field(pattern=r"^[^\W\d]\w{0,59}$")]
Expression = Annotated[str, Field(min_length=1, max_length=500)]


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    outcomes: dict[Name, Expression] = Field(default={}, max_length=100)
    margins: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]] = {}
    given: dict[str, str] = {}
    contrasts: list[str] = []
    exclude: list[Expression] = Field(default=[], max_length=100)
    keep_after_fallback: bool = False
    app: str = ""
    labels: dict[str, Annotated[str, Field(min_length=1)]] = {}
    papers: list[str] = []

    @model_validator(mode="after")
    def _name_outcomes(self) -> "Plan":
        for key, names, others in (("margins", self.margins, [SHARES]), ("given", self.given, [])):
            for name in (name for name in names if name not in [*self.outcomes, *others]):
                advice = suggest(name, self.outcomes, "Declare it under outcomes.")
                raise ValueError(f'{key} names "{name}", which is no outcome. {advice}')
        return self

    def label(self, name: str) -> str:
        """For a paper: the study's own words, or else the name without underscores."""
        field, equals, option = name.partition(" = ")
        spaced = field.replace("_", " ")
        return (
            self.labels.get(name) or self.labels.get(field, spaced[:1].upper() + spaced[1:]) + equals + option
        )


def studies(data: "Data") -> list[dict[str, Any]]:
    return [study for manifest in data.manifests.values() for study in manifest.get("studies", {}).values()]


def of(data: "Data") -> Plan:
    """The table that the data were loaded with, or else those of their studies together."""
    tables = (
        [study.get("analysis", {}) for study in studies(data)] if data.analysis is None else [data.analysis]
    )
    return _merged(tables)


def timing(data: "Data") -> str:
    """A sentence on whether the outcomes, margins, contrasts and exclusions were fixed beforehand."""

    def binding(tables: Plan) -> dict[str, Any]:
        return tables.model_dump(exclude={"labels", "papers"}, exclude_defaults=True)

    if not binding(of(data)):
        return ""
    before = {
        name: list(filter(None, own.get("declared_analyses", {}).values()))
        for name, own in data.manifests.items()
    }
    first = [table for own in before.values() for table in own]
    if not first:
        return "The analysis was added after the study was first run."
    try:
        is_unchanged = binding(of(data)) == binding(_merged(first))
    except SeatlabError:  # they disagreed, so at least one no longer holds
        is_unchanged = False
    if not is_unchanged:
        return "The analysis was changed after the study was first run."
    others = ", ".join(f"“{name}”" for name, own in before.items() if not own)
    return f"The analysis was declared before the first session{f', except for {others}' if others else ''}."


def _merged(tables: list[Mapping[str, Any]]) -> Plan:
    merged: dict[str, Any] = {}
    for key, value in (item for table in tables for item in table.items()):
        merged[key] = _joined(key, merged[key], value) if key in merged else value
    try:
        return Plan.model_validate(merged)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise SeatlabError(
                f'[analysis] has no key "{place}". {suggest(place, Plan.model_fields)}'
            ) from None
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise SeatlabError(f"[analysis] {place}".strip() + f": {cause}.") from None


def _joined(key: str, first: Any, second: Any) -> Any:
    if isinstance(first, list):
        return list(dict.fromkeys([*first, *second]))
    if isinstance(first, dict):
        return first | {
            name: _joined(f"{key}.{name}", first.get(name, value), value) for name, value in second.items()
        }
    if first != second:
        raise SeatlabError(
            f"The studies disagree on {key} in [analysis]: {first!r} and {second!r}. "
            "Name the study file that counts with --analysis."
        )
    return first

"""What the loaded project offers: its session configs, their apps, rounds, groups and fields."""

import functools
import json
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from otree import common, database
from otree import settings as otree_settings
from otree.api import Currency, WaitPage
from otree.models import Session
from otree.session import NON_EDITABLE_FIELDS, SESSION_CONFIGS_DICT
from otree.settings import OTREE_APPS
from sqlalchemy import types

from data_export.dataset.cells import cell_text
from data_export.dataset.layout import stem_of
from seatlab.bridge.rounds import pages_in_use
from seatlab.kit import payment
from seatlab.kit.configs import add_ons
from seatlab.kit.contract import PAYMENT_APP, AppSettings
from seatlab.kit.money import Money
from seatlab.storage.stored import AppLayout, ExtraModel

# Added to every session config, so that oTree's own "create session" form can seat bots.
BOT_FIELDS = {"bot_seats": 0, "bot_agent": "scripted:random"}

_MOST_OPTIONS = 300
_MEETING = re.compile(r"get_others_in|get_player_by|set_group_matrix|group_randomly|\{[{%]\s*chat\b")
_FIELD_TYPES = (
    (types.Boolean, "boolean"),
    (types.Integer, "integer"),
    ((types.Float, database.BaseCurrencyType, database.DecimalFieldType), "number"),
)


def config_names() -> list[str]:
    return list(SESSION_CONFIGS_DICT)


def all_apps() -> list[str]:
    return list(OTREE_APPS)


def app_sequence(config: str, settings: Mapping[str, Any] | None = None) -> list[str]:
    """An add-on that the settings ask for comes last, or just before the payment."""
    apps = list(SESSION_CONFIGS_DICT[config]["app_sequence"])
    for app, add_on in add_ons_for(config).items():
        if (settings or {}).get(add_on["setting"]) and app not in apps:
            apps.insert(apps.index(PAYMENT_APP) if PAYMENT_APP in apps else len(apps), app)
    return apps


def add_ons_for(config: str) -> dict[str, Mapping[str, Any]]:
    """A project may have an app of its own under an add-on's name, and a config a setting of its own."""
    own = SESSION_CONFIGS_DICT[config]
    return {
        app: add_on
        for app, add_on in add_ons().items()
        if app in OTREE_APPS and settings_class(app)
        if app in own["app_sequence"] or add_on["setting"] not in own
    }


def default_settings(config: str) -> dict[str, Any]:
    """The keys of a session config that a study may change, as plain values."""
    hidden = NON_EDITABLE_FIELDS | BOT_FIELDS.keys()
    return plain_settings({k: value for k, value in SESSION_CONFIGS_DICT[config].items() if k not in hidden})


def known_settings(config: str) -> dict[str, Any]:
    """The config's own settings, and those of the add-ons that may follow it."""
    added = {key: value for each in add_ons_for(config).values() for key, value in each["defaults"].items()}
    return added | default_settings(config)


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: float(value) if isinstance(value, Decimal) else value for key, value in settings.items()}


def bot_defaults(config: str) -> dict[str, Any]:
    return {key: SESSION_CONFIGS_DICT.get(config, BOT_FIELDS)[key] for key in BOT_FIELDS}


def name_in_url(app: str) -> str:
    return str(common.get_builtin_constant(app, "name_in_url"))


def app_folder(app: str) -> Path:
    return Path(common.get_models_module(app).__file__).parent


def settings_class(app: str) -> type[AppSettings] | None:
    found = getattr(common.get_models_module(app), "Settings", None)
    return found if isinstance(found, type) and issubclass(found, AppSettings) else None


def checks_setting(config: str, key: str) -> bool:
    return any(key in cls.model_fields for app in app_sequence(config) if (cls := settings_class(app)))


@dataclass(frozen=True)
class SessionConfig:
    """A session config with a study's settings. Building one raises pydantic's ValidationError."""

    apps: list[str]
    settings: dict[str, Any]
    checked: dict[str, AppSettings]

    @classmethod
    def of(cls, config: str, overrides: Mapping[str, Any]) -> "SessionConfig":
        settings, apps = default_settings(config) | dict(overrides), app_sequence(config, overrides)
        classes = {app: settings_class(app) for app in apps}
        checked = {app: c.model_validate(settings) for app, c in classes.items() if c}
        payment.check_settings(apps, settings)
        return cls(apps, settings, checked)

    def group_size(self, app: str) -> int | None:
        chosen = self.checked[app].group_size() if app in self.checked else None
        return chosen or common.get_builtin_constant(app, "players_per_group")

    def seats_in_a_group(self) -> int | None:
        """The smallest run of participants that fills whole groups in every app."""
        sizes = [size for app in self.apps if (size := self.group_size(app))]
        return math.lcm(*sizes) if sizes else None

    def matching_groups(self, seats: int) -> list[int]:
        """Raises ValueError for a seat count that does not fit."""
        size = self.seats_in_a_group() or seats
        if seats % size:
            fewer, more = seats - seats % size, seats - seats % size + size
            nearest = f"{fewer} or {more}" if fewer else str(more)
            raise ValueError(f"{seats} seats do not divide into groups of {size}. Use {nearest} seats.")
        declared = [sizes for settings in self.checked.values() if (sizes := settings.matching_groups(seats))]
        return declared[0] if declared else [size] * (seats // size)

    def layout(self, seed: int) -> list[AppLayout]:
        layout: list[AppLayout] = []
        places = payment.places(self.settings | {"app_sequence": self.apps})
        for app in self.apps:
            needed = self.checked[app].rounds_needed(seed) if app in self.checked else None
            pages = pages_in_use(app, self.settings)
            layout.append(
                {
                    "app": app,
                    "pages": [page.__name__ for page in pages],
                    "rounds": needed or common.get_builtin_constant(app, "num_rounds"),
                    "all_rounds": needed is None,
                    "fixed_groups": bool(self.group_size(app)) and not common.has_group_by_arrival_time(app),
                    "alone": app not in self.checked and not self.group_size(app) and _is_played_alone(app),
                    "has_payoffs": app not in self.checked or self.checked[app].has_payoffs(),
                    "settled_after": max((i for i, page in enumerate(pages, 1) if _acts(page)), default=0),
                    "partner_fields": dict(getattr(common.get_models_module(app), "PARTNER_FIELDS", {})),
                    "extras": extra_models(app),
                    "payment_places": places,
                }
            )
        return layout


@functools.cache
def _is_played_alone(app: str) -> bool:
    """Without PLAYERS_PER_GROUP, oTree puts everybody in one group, even if nothing ever links them."""
    pages = common.get_pages_module(app).page_sequence
    if any(issubclass(page, WaitPage) or getattr(page, "live_method", None) for page in pages):
        return False
    if any(field["owner"] == "group" for field in app_fields(app)):
        return False
    sources = (path for path in app_folder(app).rglob("*") if path.suffix in (".py", ".html"))
    return not any(_MEETING.search(path.read_text("utf-8", "replace")) for path in sources)


def _acts(page: type) -> bool:
    """Whether a round's payoff may still be open while a seat has not passed this page."""
    return issubclass(page, WaitPage) or bool(getattr(page, "form_model", None))


def currency_change(session_id: int) -> str | None:
    """Why a session's own apps cannot go on with today's currency."""
    config = database.db.query(Session.config).filter_by(id=session_id).scalar()
    own = payment.own_apps(config["app_sequence"])
    if own and isinstance(config["participation_fee"], Money) and not isinstance(Currency(0), Money):
        return (
            f"{own[0]} began it in exact amounts of money, and now has oTree's own currency. To finish it "
            "as it began, with payoffs paid one for one whatever its rate, end settings.py with "
            'CURRENCY_UNIT = "seatlab.kit.money.Money" and del REAL_WORLD_CURRENCY_CODE'
        )
    return None


def pages_of(app: str, names: Collection[str]) -> list[Any]:
    """Today's pages for a session whose layout has these."""
    pages = common.get_pages_module(app).page_sequence
    return pages_in_use(
        app, {getattr(page, "only_with", ""): True for page in pages if page.__name__ in names}
    )


def layout_change(layout: list[AppLayout]) -> str | None:
    """Why a session made with this layout cannot go on with today's code."""
    for entry in layout:
        app = entry["app"]
        if app not in OTREE_APPS:
            return f"{app} is no longer in the project"
        if entry["pages"] != [page.__name__ for page in pages_of(app, entry["pages"])]:
            return f"the pages of {app} have changed"
        rounds = common.get_builtin_constant(app, "num_rounds")
        if entry["rounds"] > rounds or (entry["all_rounds"] and entry["rounds"] != rounds):
            return f"NUM_ROUNDS of {app} has changed"
    return None


def has_round_fields(app: str) -> bool:
    return any(field["use"] == "round" for field in app_fields(app))


@functools.cache
def app_fields(app: str) -> list[dict[str, str]]:
    module = common.get_models_module(app)
    uses = dict.fromkeys(getattr(module, "SEAT_FIELDS", ()), "seat")
    uses |= dict.fromkeys(getattr(module, "INTERNAL_FIELDS", ()), "internal")
    stems = getattr(module, "NUMBERED_FIELDS", ())
    return [
        {
            "owner": model.__name__.lower(),
            **_describe(column),
            **_question(column.form_props),
            "use": uses.get(column.name, "round"),
            **({"stem": stem} if (stem := stem_of(column.name)) and stem in stems else {}),
        }
        for model in (module.Subsession, module.Group, module.Player)
        for column in model.__table__.columns
        if isinstance(column, database.OTreeColumn)
    ]


def _describe(column: Any) -> dict[str, str]:
    return {
        "name": column.name,
        "type": next((name for kind, name in _FIELD_TYPES if isinstance(column.type, kind)), "text"),
        "doc": str(column.form_props.get("doc") or column.form_props.get("label") or "").strip(),
    }


def _question(props: Mapping[str, Any]) -> dict[str, str]:
    """So that an option's code is never averaged as if it were an amount."""
    found = {"label": str(props["label"])} if props.get("label") else {}
    if props.get("choices"):
        pairs = common.expand_choice_tuples(list(props["choices"]))
        found["options"] = json.dumps({cell_text(code): str(label) for code, label in pairs[:_MOST_OPTIONS]})
    elif props.get("max") is not None:
        found["options"] = "{}"
    return found


@functools.cache
def extra_models(app: str) -> list[ExtraModel]:
    """The app's ExtraModels that link to a player, group or subsession, and so to a session."""
    owners = {f"{app}_{owner}": owner for owner in ("player", "group", "subsession")}
    described: list[ExtraModel] = []
    for model in vars(common.get_models_module(app)).values():
        if isinstance(model, type) and issubclass(model, database.ExtraModel) and "__table__" in vars(model):
            table = vars(model)["__table__"]
            links = [
                {
                    "column": column.name,
                    "name": column.name.removesuffix("_id"),
                    "table": target,
                    "owner": owners[target],
                }
                for column in table.columns
                for key in column.foreign_keys
                if (target := key.column.table.name) in owners
            ]
            fields = [
                _describe(column) for column in table.columns if isinstance(column, database.OTreeColumn)
            ]
            described += [{"table": table.name, "fields": fields, "links": links}] if links else []
    return described


def participant_fields() -> list[str]:
    return list(otree_settings.PARTICIPANT_FIELDS)

"""Turn a [[seats]] table into seats, reading the files that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_export.errors import SeatlabError
from data_export.files import read_text, typed_path
from llm_bots.settings import ModelSettings
from seatlab.storage.plan import Seat
from seatlab.study import agents
from seatlab.study.personas import Persona, fill_personas
from seatlab.study.problems import Problem, at, unknown
from seatlab.study.schema import MODEL_KEYS, SEAT_KEYS, SeatTable, StudyFile
from seatlab.study.wording import Wording, read_wording

_PLACEHOLDER = re.compile(r"\{\s*\w[\w ]*\}")
_UNSET = "default"  # TOML has no null with which to take back a preset's temperature
_TRUTHS = (
    "consent_app: seats.",
    "consent_app: data.sent",
    "consent_app: data.not_sent",
    "kit: co_players",
    "kit: seats.",
)
_REASONING = ("none", "brief", "step_by_step")


@dataclass(frozen=True)
class Seats:
    """A checked table. Its seats differ only in persona and in a drawn model seed."""

    table: SeatTable
    seat: Seat
    personas: Sequence[Persona] = ()
    draws_seed: bool = False

    def make(self, persona_index: int, drawn_seed: int) -> Seat:
        if not self.seat.model or not (self.personas or self.draws_seed):
            return self.seat
        own: dict[str, Any] = {"seed": drawn_seed} if self.draws_seed else {}
        factors: dict[str, Any] = {}
        if self.personas:
            row = persona_index % len(self.personas)
            persona = self.personas[row]
            own["persona"] = persona.text
            factors["persona_row"] = row + 1
            factors |= {f"persona_{name}": persona.cells[name] for name in self.table.persona_columns}
        return self.seat.model_copy(
            update={"model": self.seat.model.model_copy(update=own), "factors": factors}
        )


@dataclass
class SeatReader:
    """Reads each file once, however many cells name it."""

    folders: Sequence[Path]  # the study's own, then that of a study that it extends
    apps: Sequence[str]
    study_apps: Sequence[str]  # those of all the study's games
    _files: dict[tuple[str, ...], Any] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.folders[0]

    def locate(self, name: str) -> Path:
        paths = [folder / typed_path(name) for folder in self.folders]
        return next(filter(Path.exists, paths), paths[0])

    def read(
        self, raw: dict[str, Any], index: int, *, written_as_model: bool, recorded_seats: Path | None = None
    ) -> Seats:
        """In a replay, a persona's placeholders are filled from `recorded_seats`."""
        here = ("seats", index)
        for key in raw.keys() - SEAT_KEYS:
            if key == "model":
                raise Problem((*here, key), 'name the model in the agent: agent = "openai:MODEL".')
            if key in StudyFile.model_fields:
                raise Problem((*here, key), f'"{key}" is for the whole study. Move it above the first table.')
            if key == "api_key":
                raise Problem((*here, key), "keys stay out of study files. Put its variable in api_key_env.")
            raise unknown((*here, key), "key", key, SEAT_KEYS)
        with at(*here, model=SeatTable):
            table = SeatTable.model_validate(raw)
        controls = {key: value for key, value in raw.items() if key in MODEL_KEYS and value != _UNSET}
        with at(*here, "agent"):
            kind = agents.kind_of(table.agent, self.apps, self.folder)
        self._check_rest(table, here)
        with at(*here, "wording"):
            wording = self._wording(table.wording)
            if kind == "human" and (found := _about_consent(wording)):
                raise ValueError(
                    f"{found} tells people who they play with, so it cannot be replaced for them."
                )
        seat = Seat(
            agent=table.agent,
            kind=kind,
            fallback=table.fallback,
            code_folder=str(self.folder) if self._has_code(table) else "",
            settings=table.settings,
            wording=table.wording,
            texts=wording.texts,
            templates=wording.templates,
            position=table.position,
            pace=table.pace,
            seconds_between_moves=table.seconds_between_moves,
            sends_to=table.sends_to,
        )
        if table.agent == agents.RECORDED and not recorded_seats:
            raise Problem((*here, "agent"), 'a recorded seat needs a dataset: replay = "FOLDER".')
        if not agents.is_model(table.agent):
            unused = [*controls, *(["personas"] if table.personas else [])]
            if unused and not written_as_model:
                raise Problem((*here, unused[0]), f'"{unused[0]}" has no effect on a {table.agent} seat.')
            return Seats(table, seat)
        draws_seed = controls.get("seed") == "drawn"
        model = self._model(table, controls | ({"seed": 0} if draws_seed else {}), wording, here)
        with at(*here, "personas" if table.personas else "persona"):
            personas = self._personas(table, model.persona, recorded_seats)
        return Seats(table, seat.model_copy(update={"model": model}), personas, draws_seed)

    def _check_rest(self, table: SeatTable, here: tuple[str, int]) -> None:
        with at(*here, "fallback"):
            kind = agents.kind_of(table.fallback, self.apps, self.folder)
            if kind != "scripted" or table.fallback == agents.RECORDED:
                raise ValueError('a fallback must be a script, such as "scripted:random".')
        if table.seconds_between_moves and table.seconds_between_moves[0] > table.seconds_between_moves[1]:
            raise Problem((*here, "seconds_between_moves"), "Write [fewest, most] seconds, in that order.")
        if table.pace and table.pace[0] > table.pace[1]:
            raise Problem((*here, "pace"), "pace is [fewest, most] seconds on a page, in that order.")

    def _has_code(self, table: SeatTable) -> bool:
        return any(agents.code_file(agent, self.folder) for agent in (table.agent, table.fallback))

    def _model(
        self, table: SeatTable, controls: dict[str, Any], wording: Wording, here: tuple[str, int]
    ) -> ModelSettings:
        reasoning = controls.get("reasoning", "brief")
        if isinstance(reasoning, str) and reasoning not in _REASONING and Path(reasoning).suffix:
            with at(*here, "reasoning"):
                steps = self.once(("steps", reasoning), lambda: read_text(self.locate(reasoning)).strip())
            controls = controls | {"reasoning": "step_by_step", "steps": steps}
        provider, _, name = table.agent.partition(":")
        with at(*here, model=ModelSettings):
            given = {"provider": provider, "model": name.strip(), "frame": wording.frame}
            return ModelSettings.model_validate(controls | given)

    def _wording(self, name: str) -> Wording:
        if not name:
            return Wording()
        folder = self.locate(name)
        return self.once(("wording", name), lambda: read_wording(folder, self.apps, self.study_apps))

    def _personas(self, table: SeatTable, template: str | None, recorded: Path | None) -> Sequence[Persona]:
        if not table.personas and not _PLACEHOLDER.search(template or ""):
            return ()
        if not template:
            raise SeatlabError('personas needs a template to fill, such as persona = "You are {age}."')
        path = self.locate(table.personas) if table.personas else recorded
        if not path:
            raise SeatlabError('this persona has placeholders. Name their file: personas = "people.csv".')
        personas = self.once(("personas", template, str(path)), lambda: fill_personas(template, path))
        for name in table.persona_columns:
            if name not in personas[0].cells:
                raise SeatlabError(str(unknown((), f"column in {path.name} named", name, personas[0].cells)))
        return personas

    def once(self, key: tuple[str, ...], read: Any) -> Any:
        if key not in self._files:
            self._files[key] = read()
        return self._files[key]


def _about_consent(wording: Wording) -> str | None:
    """Those texts are made from the real seating; the rest of the consent page is the lab's to word."""
    keys = [f"{app}: {key}" for app, texts in wording.texts.items() for key in texts]
    return next((key for key in keys if key.startswith(_TRUTHS)), None)

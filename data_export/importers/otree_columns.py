"""Tell what each column of an oTree export is: whose field, of which app and round, and of what type."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from data_export.dataset.layout import Field
from data_export.errors import SeatlabError
from data_export.files import Table, column_name
from data_export.game_rules import is_namesake
from data_export.importers.recording import App, Key
from data_export.numbers import Values, readings

REQUIRED = (
    "session.code",
    "participant.id_in_session",
    "participant.visited",
    "participant._index_in_pages",
    "participant._max_page_index",
)
POSITION, GROUP = ("player", "id_in_group"), ("group", "id_in_subsession")
ROLE, PAYOFF, ROUND = ("player", "role"), ("player", "payoff"), ("subsession", "round_number")

_BUILT_IN = (POSITION, GROUP, ROLE, PAYOFF, ROUND)
_OWNERS = ("subsession", "group", "player")
# Stata turns the dots into underscores, or drops them.
_WIDE = re.compile(r"(\w+?)[._](\d+)[._](player|group|subsession)[._](\w+)")
_PER_APP = re.compile(r"(player|group|subsession)[._]?(\w+)")
_SETTING = re.compile(r"session[._]config[._](.+)")
_SECRET = re.compile(r"(^|_)(apikey|key|token|secret|password)$")
_IDENTIFYING = ("participant.code", "participant.label", "participant.mturk_worker_id", "session.code")


@dataclass
class AppColumns:
    rounds: dict[int | None, dict[Key, str]]  # each field's column, by round; None if the rows say which
    code: App | None = None  # if the app is at hand
    fields: list[Field] = field(default_factory=list)
    guessed: set[Key] = field(default_factory=set)

    def of(self, key: Key) -> list[str]:
        return [columns[key] for columns in self.rounds.values() if key in columns]

    def found(self) -> list[Key]:
        keys = (key for columns in self.rounds.values() for key in columns)
        return [key for key in dict.fromkeys(keys) if key not in _BUILT_IN]


def squashed(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


class Headings:
    """A file's columns by oTree's own headings, whatever has become of their dots."""

    def __init__(self, table: Table, required: Iterable[str]) -> None:
        self._names = {squashed(name): name for name in table.headings}
        self._asked: dict[str, str] = {}
        if missing := [heading for heading in required if not self[heading]]:
            raise SeatlabError(f"{table.path} looks like an export of oTree, but lacks {', '.join(missing)}.")

    def __getitem__(self, heading: str) -> str:
        """Empty if the file has no such column."""
        if heading not in self._asked:
            self._asked[heading] = self._names.get(squashed(heading), "")
        return self._asked[heading]


class ExportColumns:
    """`app` names the app of a per-app export, in case neither its columns nor the file's name do."""

    def __init__(self, table: Table, known: Mapping[str, App], app: str | None) -> None:
        self._table = table
        self.headings = Headings(table, REQUIRED)
        self.withheld: list[str] = []  # columns that hold codes, labels or keys
        self.apps = self._wide() or self._per_app(known, app)
        for name, own in self.apps.items():
            self._require_built_ins(name, own)
            _adopt(name, own, known.get(name))
        self._identifying = self._texts(filter(None, map(self.headings.__getitem__, _IDENTIFYING)))
        # "1,2" in a file with decimal points is a list or a remark.
        marks = Values(table, self.numeric()).marks
        self._mark = "," if marks == {","} or (not marks and table.separator in (";", "\t")) else "."
        for name, own in self.apps.items():
            self._guess_other_fields(name, own)
        self.settings = dict(sorted(self._settings()))

    def numeric(self) -> list[str]:
        names = [self.headings["participant.payoff"]]
        for own in self.apps.values():
            keys = [(each["owner"], each["name"]) for each in own.fields if each["type"] == "number"]
            names += [name for key in (PAYOFF, *keys) for name in own.of(key)]
        return list(filter(None, names))

    def _key(self, name: str, owner: str, field: str) -> Key:
        """A field keeps its letter case, unless the heading has lost oTree's."""
        spelled = re.search(rf"{owner}[._]?(\w+)$", self._table.headings[name])
        key = (owner, spelled[1] if spelled and column_name(spelled[1]) == field else field)
        return next((own for own in _BUILT_IN if squashed("".join(own)) == squashed(owner + field)), key)

    def _wide(self) -> dict[str, AppColumns]:
        apps: dict[str, AppColumns] = {}
        for name, heading in self._table.headings.items():
            if match := _WIDE.fullmatch(name):
                app = self._app_name(heading[: len(match[1])] if match[3] in heading else match[1])
                columns = apps.setdefault(app, AppColumns({})).rounds.setdefault(int(match[2]), {})
                columns[self._key(name, match[3], match[4])] = name
        return apps

    def _per_app(self, known: Mapping[str, App], app: str | None) -> dict[str, AppColumns]:
        matches = filter(None, map(_PER_APP.fullmatch, self._table.headings))
        own = AppColumns({None: {self._key(match[0], match[1], match[2]): match[0] for match in matches}})
        found = _folded(own.found()).keys()
        fitting = [name for name, code in known.items() if found and found == _folded(code.keys()).keys()]
        # oTree names the file after the app and the day, and a browser numbers repeated downloads.
        stem = re.sub(r"([-_ ]\d{4}-\d\d-\d\d)?( ?\(\d+\))?$", "", self._table.path.stem, count=1)
        return {self._app_name(app or (fitting[0] if len(fitting) == 1 else stem)): own}

    def _app_name(self, name: str) -> str:
        if not name.isidentifier():
            raise SeatlabError(
                f'{self._table.path}: "{name}" cannot be the name of an app. Give the name with --app.'
            )
        return name

    def _require_built_ins(self, app: str, own: AppColumns) -> None:
        for number, columns in own.rounds.items():
            for key in (POSITION, GROUP) if number else (POSITION, GROUP, ROUND):
                if key not in columns:
                    place = f"{app}.{number}." if number else ""
                    raise SeatlabError(f"{self._table.path} lacks oTree's column {place}{'.'.join(key)}.")

    def _guess_other_fields(self, app: str, own: AppColumns) -> None:
        described = own.code.keys() if own.code else []
        for owner, name in sorted(own.found(), key=lambda key: _OWNERS.index(key[0])):
            if (owner, name) in described:
                continue
            texts = self._texts(own.of((owner, name)))
            kind = self._guess_type(texts)
            if kind == "text" and texts <= self._identifying:
                self.withheld.append(f"{app}.{owner}.{name}")
            else:
                own.fields.append({"owner": owner, "name": name, "type": kind, "doc": "", "use": "round"})
                own.guessed.add((owner, name))

    def _settings(self) -> Iterable[tuple[str, tuple[str, str]]]:
        """Each setting's column and type."""
        for name in self._table.headings:
            if match := _SETTING.fullmatch(name):
                if _SECRET.search(match[1]):
                    self.withheld.append(f"session.config.{match[1]}")
                else:
                    yield match[1], (name, self._guess_type(self._texts([name])))

    def _texts(self, names: Iterable[str]) -> set[str]:
        return {row.cells[name] for name in names for row in self._table.rows} - {""}

    def _guess_type(self, texts: set[str]) -> str:
        if any(re.match(r"0\d|\+|\d{16}|\d+[eE]\d", text) for text in texts):
            return "text"  # such as a postcode, whose digits a number would lose
        for mark in dict.fromkeys([self._mark, "."]):
            numbers = [number for text in texts if (number := readings(text).get(mark)) is not None]
            if len(numbers) == len(texts):
                return "integer" if all(n == int(n) and abs(n) < 10**15 for n in numbers) else "number"
        return "text"


def _folded(keys: Iterable[Key]) -> dict[Key, Key]:
    return {(owner, column_name(name)): (owner, name) for owner, name in keys}


def _adopt(app: str, own: AppColumns, code: App | None) -> None:
    """Another version of an app has more fields or fewer. With other fields, it only shares the name."""
    if code is None:
        return
    ours, theirs = _folded(code.keys()), _folded(own.found())
    shared = [name for folded, (_, name) in ours.items() if folded in theirs]
    if is_namesake(app, shared) and not is_namesake(app, (name for _, name in ours.values())):
        return
    if ours.keys() <= theirs.keys() or ours.keys() >= theirs.keys():
        own.code, own.fields = code, list(code.fields)
        spelling = {key: ours.get(folded, key) for folded, key in theirs.items()}
        for number, columns in own.rounds.items():
            own.rounds[number] = {spelling.get(key, key): name for key, name in columns.items()}

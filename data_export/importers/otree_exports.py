"""oTree's own exports as a dataset."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from operator import attrgetter
from typing import Any

from data_export.dataset.layout import group_kind, matching_groups
from data_export.errors import SeatlabError
from data_export.importers import otree_payments
from data_export.importers.checking import grouped
from data_export.importers.otree_rounds import AppRounds
from data_export.importers.otree_rows import Export, Person, Play, Visits
from data_export.importers.recording import App, Key, Record, Recording

_BOT = "otree_bot"  # oTree's own test bots
# What Seatlab's consent app counts.
_BOT_SEATS = [("subsession", "llm_seats"), ("subsession", "scripted_seats")]


def import_otree(exports: Sequence[Export], visits: Visits) -> Recording:
    return _Import(exports, visits).recording


class _Import:
    def __init__(self, exports: Sequence[Export], visits: Visits) -> None:
        _refuse_mismatch(exports, visits)
        people = {key: person for export in exports for key, person in export.people.items()}
        columns = {name: own for export in exports for name, own in export.columns.apps.items()}
        self._timed = {session for session, *_ in visits}
        self._seat_values: dict[tuple[str, int], dict[str, dict[Key, Any]]] = defaultdict(dict)
        self._matching: dict[tuple[str, int], int] = {}
        self._timeouts: Counter[tuple[str, int]] = Counter()
        self._unpaid: Counter[str] = Counter()  # by reason
        self._apps_of: dict[str, list[App | None]] = defaultdict(list)
        self.recording = Recording(
            "otree",
            fields={name: own.fields for name, own in columns.items()},
            guessed={name: own.guessed for name, own in columns.items()},
        )
        sessions = grouped(sorted(people.values(), key=attrgetter("session", "seat")), attrgetter("session"))
        untimed = [name for name, own in sessions.items() if name not in self._timed and _started(own)]
        for export in exports:
            for name, plays in export.plays.items():
                app = AppRounds(name, columns[name], plays, visits, self._timed)
                for session_name, session in sorted(grouped(plays, attrgetter("person.session")).items()):
                    self._apps_of[session_name].append(columns[name].code)
                    self._add_rounds(app, session)
                self.recording.notes += _app_notes(app, bool(columns[name].guessed), bool(untimed))
        for own in sessions.values():
            self._add_session(own)
        if not self.recording.seats:
            raise SeatlabError(f"Nobody in {exports[0].path} has opened their link, so it holds no data.")
        self.recording.decisions.sort(key=lambda row: (row["session"], row["seat"]))
        self.recording.notes += [
            f"{count} seat(s) have no payment, because {reason}." for reason, count in self._unpaid.items()
        ]
        self.recording.notes += _notes(exports, list(people.values()), len(untimed))

    def _add_rounds(self, app: AppRounds, session: list[Play]) -> None:
        session.sort(key=attrgetter("round", "group", "position"))
        played, groups = app.played(session), grouped(session, attrgetter("round", "group"))
        has_table = any(field["use"] == "round" for field in self.recording.fields[app.name])
        if has_table:
            self.recording.left_out[f"unplayed rounds of {app.name}"] += len(session) - len(played)
        matching = matching_groups(
            {play.person.seat: play.values.get(("player", "matching_group")) for play in session},
            (((play.round, play.group), play.person.seat) for play in played),
        )
        last_round = {play.person.seat: play.round for play in played}
        for play in played:
            person, members = play.person, groups[play.round, play.group]
            seat, defaults = (person.session, person.seat), app.not_chosen(play, members)
            values = {
                key: value for key, value in play.values.items() if value is not None and key not in defaults
            }
            is_over = (
                person.finished or person.current_app != app.name or play.round < last_round[person.seat]
            )
            row = _identity(person) | {
                **{name: getattr(play, name) for name in ("round", "group", "position", "role")},
                "matching_group": matching[person.seat],
                "group_kind": group_kind(not member.person.is_bot for member in members),
                "source": app.source(play),
                "after_fallback": False,
                "payoff": play.payoff if play.payoff or is_over else None,
            }
            self.recording.rounds.append((app.name, row, values))
            self.recording.decisions += _decisions(app, play)
            self._seat_values[seat].setdefault(app.name, {}).update(values)
            self._timeouts[seat] += len(app.timeouts(play))
            if has_table:
                self._matching.setdefault(seat, matching[person.seat])

    def _add_session(self, people: list[Person]) -> None:
        started, first = _started(people), people[0]
        self.recording.left_out["seats that never started"] += len(people) - len(started)
        for person in started:
            seat = (person.session, person.seat)
            row = _identity(person) | {
                "matching_group": self._matching.get(seat),
                "agent": f"scripted:{_BOT}" if person.is_bot else "human",
                "status": "finished" if person.finished else "playing",
                "timeouts": self._timeouts[seat] if person.session in self._timed else None,
                "fallbacks": 0,
                "payment": self._payment(person),
            }
            self.recording.seats.append((row, self._seat_values[seat]))
        settings = dict(first.config) | ({"is_demo": True} if first.is_demo else {})
        if started:
            row = {"session": first.session, "study": self.recording.origin, "cell": "base"}
            row |= {"config": settings.pop("name", None), "seats": len(started)}
            row |= {"complete": all(person.finished for person in started)}
            self.recording.sessions.append(
                row | {"settings": json.dumps(settings, ensure_ascii=False, default=float)}
            )

    def _payment(self, person: Person) -> Decimal | None:
        try:
            return otree_payments.payment(person, self._apps_of[person.session])
        except otree_payments.Unknown as reason:
            self._unpaid[str(reason)] += 1
            return None


def _started(people: list[Person]) -> list[Person]:
    return [person for person in people if person.started]


def _identity(person: Person) -> Record:
    kind = {"seat_kind": "scripted", "model": _BOT} if person.is_bot else {"seat_kind": "human"}
    return {"session": person.session, "seat": person.seat, "cell": "base", **kind}


def _decisions(app: AppRounds, play: Play) -> Iterator[Record]:
    for answer in app.answers(play):
        yield {
            "session": play.person.session,
            "seat": play.person.seat,
            "app": app.name,
            "round": play.round,
            "page": answer.page,
            "field": answer.key[1],
            "value": play.values[answer.key],
            "source": "timeout" if answer.timed_out else "imported",
            "seconds": answer.seconds,
        }


def _refuse_mismatch(exports: Sequence[Export], visits: Visits) -> None:
    files: dict[str, Export] = {}
    timed_sessions, timed_apps = {key[0] for key in visits}, {key[2] for key in visits}
    for export in exports:
        if visits and timed_sessions.isdisjoint(session for session, _ in export.people):
            raise SeatlabError(
                f"The page times cover no session of {export.path}. Export both from one server."
            )
        for app, plays in export.plays.items():
            if files.setdefault(app, export) is not export:
                raise SeatlabError(
                    f"{files[app].path} and {export.path} both hold {app}. Import each into its own folder."
                )
            if visits and app not in timed_apps and None in export.columns.apps[app].rounds:
                raise SeatlabError(
                    f'The page times have no app "{app}". Name the app of {export.path} with --app.'
                )
            if any(play.values.get(key) for play in plays for key in _BOT_SEATS):
                raise SeatlabError(
                    f"{export.path} comes from a Seatlab server and has bots, which it does not tell from "
                    "people. Use `seatlab export` on that server's folder."
                )


def _app_notes(app: AppRounds, guessed: bool, untimed: bool) -> Iterator[str]:
    if guessed:
        yield f"{app.name}: fields that the project does not describe have types guessed from their values."
    if not app.pages_known:
        yield (
            f"{app.name}: which fields its pages ask for is not fully known, so decisions.csv lacks those "
            "answers, and after a known timeout the round has the source `timeout` but keeps its values. "
            "Import in the app's project folder, with `form_fields` on its pages."
        )
    if untimed and (names := [name for _, name in app.unattributable]):
        yield f"{app.name}: without page times, decisions.csv cannot say who answered {', '.join(names)}."


def _notes(exports: Sequence[Export], people: list[Person], untimed: int) -> Iterator[str]:
    if untimed:
        yield (
            f"{untimed} session(s) have no page times. Their timeouts are unknown unless the app marks them, "
            "so a value with the source `imported` may be a default. Import oTree's PageTimes file too."
        )
    if demos := {person.session for person in people if person.is_demo and person.started}:
        yield f"{len(demos)} session(s) were demos. They are kept, with `is_demo` in their settings."
    if withheld := [name for export in exports for name in export.columns.withheld]:
        yield f"Left out because they hold codes, labels or keys: {', '.join(withheld)}."
    yield "Every seat but oTree's test bots is taken for a person."
    yield "PARTICIPANT_FIELDS and SESSION_FIELDS are left out, as in a run."

"""What needs the experimenter now: one alert for each cause, for as long as the cause lasts."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from seatlab.lab.console.seats import Roster
from seatlab.lab.lab import Lab
from seatlab.lab.outages import Health

_LONGEST_TEXT = 1_500
_MOST_SEATS_NAMED = 8
# Messages are written for the command line. The console has a field or a button instead.
_ADVICE = {
    r"Name one, for instance with --model openai:MODEL\.": "Write one in the field Model.",
    r"Open a part with --only, or use `seatlab run` for models alone\.": "Choose a smaller study.",
    r", or choose another --out\. To keep the finished .*": ", or give the study another name.",
    r"Raise budget_usd, then resume\.": "Press Set budget.",
    r"Check the key and api_key_env, then resume\.": "For another key, restart the server with it.",
    r", then resume\.": ".",
    r"; resume (later|then)\.": ".",
}


@dataclass(frozen=True)
class Alert:
    key: str  # stays the same while the text changes; for a model, its seats' agent
    title: str
    text: str
    action: Literal["use-fallbacks", "retry-models", "budget"] | None = None
    tone: Literal["bad", "warn"] = "bad"


def alerts(lab: Lab, rosters: Sequence[Roster]) -> list[Alert]:
    found = [alert for health in lab.outages.models.values() for alert in _about_model(lab, health)]
    if lab.has_open_sessions:
        found += _about_money(lab)
    if seats := _seats(lab.failing, rosters):
        title = f"A fallback or a timeout stood in for {seats} on the latest page."
        found.append(Alert("failing", title, _latest(lab.failing), tone="warn"))
    if seats := _seats(lab.trouble, rosters):
        found.append(Alert("stuck", f"Bots are stuck and keep trying: {seats}.", _latest(lab.trouble)))
    return found


def for_console(message: str) -> str:
    for advice, instead in _ADVICE.items():
        message = re.sub(advice, instead, message)
    return message


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _about_model(lab: Lab, health: Health) -> Iterator[Alert]:
    name, wait, problem = health.name, health.fallbacks_in, for_console(health.problem)
    if wait == 0:
        text = f"It is tried every few seconds, and plays again once it answers. {problem}"
        yield Alert(name, f"{name} is down, and fallbacks answer for it.", text)
    elif wait is not None:
        when = f"in {math.ceil(wait)} s" if lab.bots.moving.is_set() else "only after the pause"
        text = f"Fallbacks take over {when}, until it is back. To wait for it instead, press Pause bots. "
        yield Alert(name, f"{name} is down, and its groups wait.", text + problem, "use-fallbacks")
    elif health.silent_for:
        title = f"{name} has not answered for {health.silent_for:.0f} s."
        text = (
            "It may only be slow. A fallback answers before a page's timer ends, or else after three minutes."
        )
        yield Alert(name, title, text, "use-fallbacks", "warn")


def _about_money(lab: Lab) -> Iterator[Alert]:
    for reason in dict.fromkeys(lab.pool.stopped):
        yield Alert(
            reason, "A model is stopped, and fallbacks answer for it.", for_console(reason), "retry-models"
        )
    if lab.pool.budget.is_reached:
        text = "What is left of it does not cover the next request."
        yield Alert("budget", "The budget is reached, and fallbacks answer for the models.", text, "budget")


def _seats(problems: Mapping[int, str], rosters: Sequence[Roster]) -> str:
    places = sorted(
        (roster.session.id, roster.numbers[seat_id])
        for roster in rosters
        for seat_id in problems.keys() & roster.numbers.keys()
    )
    if not places:
        return ""
    sessions = {session for session, _ in places}
    if len(places) > _MOST_SEATS_NAMED or len(sessions) > 1:
        return f"{len(places)} seats"
    numbers = ", ".join(str(number) for _, number in places)
    return f"{'seats' if len(places) > 1 else 'seat'} {numbers} of session {sessions.pop()}"


def _latest(problems: Mapping[int, str]) -> str:
    return shortened(for_console([*problems.values()][-1]))

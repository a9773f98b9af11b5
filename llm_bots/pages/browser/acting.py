"""Carry out a move with mouse and keys. The page may have changed since the agent saw it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from llm_bots.agent import Answer
from llm_bots.pages.browser.moves import ACTION, DOWN, KEY, LOOK, RIGHT, Action, Moves
from llm_bots.pages.browser.open_page import OpenPage
from llm_bots.pages.browser.view import Target
from llm_bots.pages.reading.cascade import SCREEN
from llm_bots.pages.reading.questions import Field

LONGEST_HOLD = 60  # seconds for which a filled form waits for a button that a timer holds back


class Blocked(Exception):
    """The page does not let the move end as it was meant to."""

    def __init__(self, message: str, field: str | None = None) -> None:
        self.message, self.field = message, field


async def make_move(page: OpenPage, seen: Moves, answer: Answer) -> Blocked | None:
    """Gives what kept the move from ending as it was meant to."""
    action, was_changed = seen.action(answer.values), page.changed
    page.author = answer
    try:
        await _fill(page, seen, answer.values)
        if action.kind == "wait" and answer.values.keys() - {ACTION}:
            page.changed = was_changed  # the seat knows what it has entered
        if seen.actions == [LOOK]:
            await _click_new_next(page, seen)
        await _finish(page, seen, action, answer.values)
        await page.settle()
    except Blocked as blocked:
        return blocked
    finally:
        page.author = None
    return None


async def try_click(page: OpenPage, target: Target) -> None:
    with suppress(Blocked):
        await _click(page, target)
    await page.settle()


async def _click_new_next(page: OpenPage, seen: Moves) -> None:
    """A Next button that the entries have brought up, and nothing else with it, costs no second call."""
    await page.settle()
    now = Moves(page)
    is_same = _names(now) == _names(seen) and now.reading.screen.blocks == seen.reading.screen.blocks
    if is_same and len(now.clicks) == len(now.submits) == 1 and not page.is_leaving:
        await _click(page, now.submits[0])


def _names(moves: Moves) -> set[str]:
    return {field.question.field for field in moves.fields}


async def _fill(page: OpenPage, seen: Moves, values: Mapping[str, str]) -> None:
    """All of a move but its last click. A blank leaves its field as it stands."""
    for name in (field.question.field for field in seen.fields):
        field = next((it for it in Moves(page).fields if it.question.field == name), None)
        if field and name in values and not page.is_leaving:
            await _enter(page, field, values[name])
            await page.step(look=True)
    if seen.takes_keys and KEY in values:
        await page.tab.press(values[KEY])
        await page.step(look=True)
    source, goal = seen.dragged(values) if seen.drags else (None, None)
    if source and not page.is_leaving:
        await _drag(page, source, goal, _offset(values))


async def _finish(page: OpenPage, seen: Moves, action: Action, values: Mapping[str, str]) -> None:
    if page.is_leaving:
        return
    if action.kind == "click anywhere":
        await page.tab.click(SCREEN["width"] / 2, SCREEN["height"] / 2)
        await page.step(look=True)
    elif action.target:
        if _names(Moves(page)) - _names(seen):
            return  # the entries have brought up further questions
        target = await _once_enabled(page, action.target)
        if target:
            await _click(page, target, _offset(values) if target.is_surface else (0, 0))


async def _click(page: OpenPage, target: Target, offset: tuple[int, int] = (0, 0)) -> None:
    at = await page.tab.aim(target.number)
    if not at["is_free"]:
        raise Blocked(f"Something else lies over {target.title}.")
    x, y = (
        at[axis] + max(min(by, at[size] / 2 - 1), 1 - at[size] / 2)
        for axis, size, by in zip("xy", ("width", "height"), offset, strict=True)
    )
    await page.tab.click(x, y)
    objection = await page.tab.objection()
    if objection:
        number, message = objection
        holders = [
            it for it in Moves(page).fields if any(control.number == number for control in it.controls)
        ]
        await page.step(look=True)
        raise Blocked(message, holders[0].question.field if holders else None)
    await page.step(look=True)


async def _once_enabled(page: OpenPage, wanted: Target) -> Target | None:
    give_up = page.clock.now() + (LONGEST_HOLD if wanted.disabled else 0)
    if (target := Moves(page).same_as(wanted)) and target.disabled:
        await page.settle()
    while not page.is_leaving:
        target = Moves(page).same_as(wanted)
        if target is None:
            page.notices.append(f"[{wanted.title} was no longer there to be clicked.]")
            return None
        if not target.disabled:
            return target
        if page.alarm is None or page.is_shared or page.has_reached(give_up):
            raise Blocked(f"{wanted.title} is disabled.")
        await page.tick(give_up)
    return None


async def _enter(page: OpenPage, field: Field, value: str) -> None:
    control = field.controls[0]
    if control.kind == "radio":
        values = [option.value for option in field.question.options]
        if value not in values:
            return
        control = field.controls[values.index(value)]
    elif control.kind != "checkbox":
        [(_, entry)] = field.post(value)
        await page.tab.enter(control.number, entry)
        return
    if control.checked != (control.kind == "radio" or value == "True"):
        await page.tab.tick_box(control.number)


async def _drag(page: OpenPage, source: Target, goal: Target | None, offset: tuple[int, int]) -> None:
    now = Moves(page)
    held, onto = now.same_as(source), now.same_as(goal or source)
    if held is None or onto is None:
        page.notices.append(f"[{source.title} could not be dragged there.]")
        return
    start = await page.tab.aim(held.number)
    way = await page.tab.way(held.number, onto.number)
    right, down = way[0] + offset[0], way[1] + offset[1]
    right = min(max(right, -start["x"]), SCREEN["width"] - 1 - start["x"])  # the pointer stays in the window
    down = min(max(down, -start["y"]), SCREEN["height"] - 1 - start["y"])
    path = [(start["x"] + right * share, start["y"] + down * share) for share in (0, 0.1, 0.5, 0.9, 1, 1)]
    await page.tab.drag(path, partial(page.pass_time, 0.2))
    await page.step(look=True)


def _offset(values: Mapping[str, str]) -> tuple[int, int]:
    return int(values.get(RIGHT, 0)), int(values.get(DOWN, 0))

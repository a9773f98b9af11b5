"""The eight n-player games: GAMA-Bench's leaderboard, curves by round, and the scores behind them."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from data_export.analysis import design_parts, gama, general, pairing, seats
from data_export.analysis.gama.moves import APPS
from data_export.analysis.parts import KIND_NAMES, for_paper, is_wanted
from data_export.dataset.pooling import Data
from data_export.exhibits import canvas, charts, views, words
from data_export.exhibits.content import Block, Figure, Finding, Prose, Section, Shown, Table

PAPERS = ["gama"]

# Each event's name, and what its curve shows.
_EVENTS = {
    gama.OVERALL: ("Overall", ""),
    "guess": ("Guess", "mean number"),
    "el_farol": ("El Farol", "going to the bar"),
    "divide_dollar": ("Divide the dollar", "mean claim"),
    "public_goods": ("Public goods", "mean contribution"),
    "diners_dilemma": ("Diner's dilemma", "costly dish"),
    "auction": ("Second-price auction", "value less bid"),
    gama.FIRST_PRICE: ("First-price auction", "value less bid"),
    "battle_royale": ("Battle royale", "aims at the strongest"),
    "pirate": ("Pirate game", "right votes"),
}
_TITLE = "The n-player games"
_INTRO = (
    "Scores are those of GAMA-Bench (Huang et al. 2024), where 100 is best. A run is one group's whole game. "
    "Timeouts, fallbacks, excluded rounds and the moves of a replacement are left out."
)
_METHODS = (
    "The n-player games were scored as in GAMA-Bench (Huang et al. 2024), without timeouts, fallbacks and "
    "the moves of replacements."
)
_SPREAD = (
    "Each cell has the mean and the SD over runs, any decisions that were left out, and any departure from "
    "the benchmark's settings. "
)
_BOARDS = {
    "score": (
        "Leaderboard",
        "The overall score needs all eight games. This scoring rewards contributing to the public good and "
        "the cheap dish. Published rows had other wording, so they are for orientation only.",
    ),
    "score_later": (
        "Leaderboard under the later scoring",
        "The benchmark's authors now reward keeping one's endowment, the costly dish, and bids below one's "
        "value in a first-price auction.",
    ),
}
_PUBLISHED = "published"
_LENGTH = rf"(rounds \d+|max_turns \d+|{gama.UNFINISHED})(, )?"
_MOST_PANELS = 18


def sections(data: Data) -> Iterator[Section]:
    moves = gama.read(data)
    if not is_wanted(data, "gama"):
        yield from _designs(data, moves)
    unscored = _unscored(data, moves)
    if moves["move"].isna().all():
        note = f"No settled round holds a choice that could be scored. {unscored}"
        yield Section("gama", _TITLE, [Prose(text=note), *_score_tables(data, moves)])
        return
    runs = gama.by_run(moves)
    board = gama.leaderboard(runs)
    blocks = [
        _leaderboard(board, "score"),
        _spread(board, moves),
        *_curves(moves),
        *for_paper(
            data, "gama", [_leaderboard(board, "score_later"), _variants(runs), *_score_tables(data, moves)]
        ),
        Table("gama_runs", "Each player's scores in each run", runs),
        *for_paper(data, "gama", _published()),
    ]
    findings = [*_ranking(board), *_gaps(moves)]
    yield Section("gama", _TITLE, blocks, findings, f"{_INTRO} {unscored}".strip(), _METHODS)


def _designs(data: Data, moves: pd.DataFrame) -> Iterator[Section]:
    """The games in which everybody makes the same kind of move get the comparisons of any app."""
    app = APPS[0]
    if app in general.outcomes(data):
        return
    for event, own in (
        moves[moves["game"].isin(gama.crowd.GAMES)].groupby("event", sort=False) if len(moves) else ()
    ):
        game = general.measure(data, app, own[seats.SESSION].drop_duplicates())
        if len(pairing.every(game)):
            yield design_parts.section(data, app, event, game, _name(event))


def _unscored(data: Data, moves: pd.DataFrame) -> str:
    played = pd.concat(data[app][seats.SESSION] for app in APPS if app in data).drop_duplicates()
    count = len(played) - len(moves[seats.SESSION].drop_duplicates())
    why = "no round is settled, the dataset does not state the settings, or this Seatlab lacks the game"
    return f"Left out: {words.count(count, 'session')} in which {why}." if count else ""


def _name(event: str) -> str:
    return _EVENTS[event][0] if event in _EVENTS else event


def _in_order(frame: pd.DataFrame) -> pd.DataFrame:
    places = {event: place for place, event in enumerate(_EVENTS)}
    return frame.sort_values("event", key=lambda events: events.map(places), kind="stable")


def _by_event(frame: pd.DataFrame, down: str, cell: Callable[[Any], Shown]) -> pd.DataFrame:
    """A column for each event, in the benchmark's order."""
    cells = {(getattr(row, down), row.event): cell(row) for row in frame.itertuples()}
    events = [event for event in _EVENTS if event in set(frame["event"])]
    body = [
        [name, *(cells.get((name, event), words.MISSING) for event in events)]
        for name in frame[down].unique()
    ]
    return pd.DataFrame(body, columns=[down.capitalize(), *map(_name, events)], dtype=object)


def _mean_and_sd(mean: float, sd: float, *details: str) -> Shown:
    return views.stacked(words.number(mean), "" if pd.isna(sd) else f"± {words.number(sd)}", *details)


def _with_published(board: pd.DataFrame) -> pd.DataFrame:
    published = gama.published_leaderboard().assign(seat_kind=_PUBLISHED, variant="", runs=5, left_out=0)
    published["player"] += f", {_PUBLISHED}"
    return pd.concat([board, published[published["event"].isin(board["event"])]], ignore_index=True)


def _leaderboard(board: pd.DataFrame, scoring: str) -> Table:
    own, later = board[board["scoring"] == scoring].drop(columns="scoring"), scoring != "score"

    def cell(row: Any) -> Shown:
        gaps = f"{words.whole(row.left_out)} left out" if row.left_out else ""
        return _mean_and_sd(row.mean, row.sd, words.count(row.runs, "run"), gaps, *row.variant.split(", "))

    view = _by_event(own if later else _with_published(own), "player", cell)
    title, note = _BOARDS[scoring]
    folded = later and "score" in set(board["scoring"])
    return Table(f"gama_leaderboard{'_later' * later}", title, own, view, _SPREAD + note, folded)


def _spread(board: pd.DataFrame, moves: pd.DataFrame) -> Figure:
    own = board[board["scoring"] == "score"]
    room = charts.MOST_ROWS - len(gama.PUBLISHED["leaderboard"])
    shown = _with_published(charts.first(own, "player", room))
    shown = shown.assign(
        estimate=shown["mean"],
        low=shown["mean"] - shown["sd"],
        high=shown["mean"] + shown["sd"],
        binary=False,
        colour=shown["player"].map(dict(moves[["player", "colour"]].values)).fillna(seats.YARDSTICKS_COLOUR),
        title=shown["event"].map(_name),
    )
    order = list(shown["player"].unique())
    svg = charts.dots(_in_order(shown), "player", "title", "player", order=order)
    note = "Lines reach one SD over runs to each side. Each panel has its own scale."
    return Figure("gama_spread", "Scores and their spread", svg, note + charts.cut_note(own, "player", room))


def _without_scripts(rows: pd.DataFrame) -> pd.DataFrame:
    """Unless nobody else played."""
    real = rows[rows["seat_kind"] != "scripted"]
    return real if len(real) else rows


def _curves(moves: pd.DataFrame) -> list[Block]:
    table, panels = gama.by_round(moves), {}
    shown = table.merge(
        gama.closest(_without_scripts(moves))[["player", "colour", "event", "variant"]].drop_duplicates()
    )
    # Games that differ only in their length share a panel.
    shown["rules"] = shown["variant"].str.replace(_LENGTH, "", regex=True).str.strip(", ")
    for (event, rules), own in _in_order(shown).groupby(["event", "rules"], sort=False):
        lines = [_name(event), _EVENTS[event][1] if event in _EVENTS else "mean action", rules]
        title = "\n".join(canvas.label(line) for line in lines if line)
        axis = "Turn" if event == "battle_royale" else "Round"
        panels[title] = (own.rename(columns={"player": "arm"}), "round", axis)
    svg = charts.curves(dict(list(panels.items())[:_MOST_PANELS]))
    note = "Shades are 95% intervals, given four runs or more."
    note += charts.cut_note(shown, "player", canvas.MOST_SERIES)
    if len(panels) > _MOST_PANELS:
        note += f" The figure shows {_MOST_PANELS} of {len(panels)} panels."
    return [Figure("gama_curves", "Play by round", svg, note), Table("gama_by_round", "Play by round", table)]


def _variants(runs: pd.DataFrame) -> Table:
    table = gama.by_variant(runs)
    table["published"] = [gama.published_score(*row) for row in table[["event", "variant"]].values]
    columns: dict[str, views.Cell] = {
        "Player": "player",
        "Game": lambda row: _name(row.event),
        "Settings": lambda row: row.variant or "the benchmark's",
        "Runs": "runs",
        "Score": lambda row: _mean_and_sd(row.score, row.score_sd),
        "Later scoring": lambda row: _mean_and_sd(row.score_later, row.score_later_sd),
        "Published": views.decimal("published"),
    }
    note = "The published score is that of one run of GPT-3.5 (0125) with these settings."
    view = views.view(table, columns)
    sweeps = table.duplicated(["player", "event"]).any()
    return Table("gama_by_setting", "Scores by game and settings", table, view, note, folded=not sweeps)


def _score_tables(data: Data, moves: pd.DataFrame) -> list[Table]:
    sessions, kinds = gama.by_session(data, moves), gama.by_seat_kind(data, moves)
    place: dict[str, views.Cell] = {"Session": "session"}
    place |= {"Dataset": "dataset"} if len(data.manifests) > 1 else {}
    scores: dict[str, views.Cell] = {
        "Score": views.decimal("score"),
        "Later scoring": views.decimal("score_later"),
        "Decisions": "decisions",
        "Left out": "left_out",
    }
    kind: dict[str, views.Cell] = {"Seats": lambda row: KIND_NAMES[row.seat_kind]}
    return [
        Table(
            "gama_scores",
            "Scores by session",
            sessions[[*seats.SESSION, "game", *gama.SCORINGS]],
            views.view(sessions, place | scores),
            "A session has a score once all its groups have finished the game.",
            folded=True,
        ),
        Table(
            "gama_scores_by_seat_kind",
            "Scores by session and kind of seat",
            kinds,
            place | kind | scores,
            "El Farol and divide the dollar score whole groups, so only groups of one kind count here. A "
            "pirate score needs a plan and a vote.",
            folded=True,
        ),
    ]


def _published() -> list[Table]:
    studies = gama.published_studies()
    return [
        Table(
            "gama_published_studies",
            "Published scores by temperature, wording and role",
            studies,
            _by_event(studies, "condition", lambda row: words.number(row.score)),
            "Single runs of GPT-3.5 (0125) in Huang et al. (2024). Their wordings are not ours.",
            folded=True,
        ),
        Table("gama_published_leaderboard", "The published leaderboard", gama.published_leaderboard()),
    ]


def _ranking(board: pd.DataFrame) -> list[Finding]:
    own = _without_scripts(board[board["scoring"] == "score"])
    published = gama.published_leaderboard()
    events = [gama.OVERALL] if gama.OVERALL in set(own["event"]) else own["event"].unique()
    found = []
    for event in events:
        rows = list(own[own["event"] == event].sort_values("player").itertuples())
        told = words.listed(f"{words.number(row.mean)} for {words.player(row.player)}" for row in rows)
        bases = words.listed(", ".join(filter(None, [words.count(r.runs, "run"), r.variant])) for r in rows)
        low, high = published.loc[published["event"] == event, "mean"].agg(["min", "max"])
        evidence = f"From {bases}. The five published models have {low} to {high}, with other wording."
        evidence += " No difference between scores is tested." * (len(rows) > 1)
        found.append(Finding(f"{_name(event)} score: {told}.", evidence))
    return found


def _gaps(moves: pd.DataFrame) -> list[Finding]:
    found = []
    if missing := moves["move"].isna().sum():
        claim = f"{words.whole(missing)} of {words.count(len(moves), 'decision')} count in no score."
        why = (
            "They are timeouts, fallbacks, excluded rounds, moves of replacements, or votes on a default "
            "plan. In El Farol and divide the dollar, each takes its group's round with it."
        )
        found.append(Finding(claim, why))
    if running := len(moves.loc[~moves["finished"], gama.RUN].drop_duplicates()):
        claim = f"{words.count(running, 'group')} had not finished the game."
        found.append(
            Finding(claim, "Their sessions have no score yet, and their runs are marked unfinished.")
        )
    return found

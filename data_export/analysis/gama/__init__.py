"""GAMA-Bench's scores (Huang et al. 2024): by session, by kind of seat, and as a leaderboard."""

import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import pandas as pd

from data_export.analysis import inference, seats
from data_export.analysis.arms import KINDS, assign_arms
from data_export.analysis.gama import moves as gama_moves
from data_export.analysis.gama.moves import RUN, crowd
from data_export.analysis.measured import tally
from data_export.dataset.pooling import Data
from data_export.exhibits.words import PEOPLE

PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))
GAMES = list(PUBLISHED["settings"])
FIRST_PRICE, OVERALL, UNFINISHED = "auction_first_price", "overall", "unfinished"
# Each scoring's eight events. An event is a game, except that the two auctions are apart.
SCORINGS = {"score": GAMES, "score_later": [FIRST_PRICE if game == "auction" else game for game in GAMES]}
SHARES = {"battle_royale", "pirate", *(name for name, game in crowd.GAMES.items() if game.options)}

# These go with a game, so they tell no two players apart.
_OF_THE_GAMES = {
    *(name for own in PUBLISHED["settings"].values() for name in own),
    *(name for game in crowd.GAMES.values() for name in game.model_fields),
    *("punishment", "punishment_cost", "punishment_impact", "punishment_limit", "chat_seconds"),
    *("game", "prize", "point_value", "participation_fee", "timeout_seconds", "reading_timeout_seconds"),
}
_GAME_OF_A_SESSION = [*seats.SESSION, "game"]
_COMPANY = {"human": "people", "llm": "models", "scripted": "scripts"}


def read(data: Data) -> pd.DataFrame:
    """The frame of moves with `event`, `variant` (how it departs from the benchmark) and `player`."""
    moves = gama_moves.read(data)
    if moves.empty:
        return moves
    setups = moves[["game", "settings"]].drop_duplicates()
    setups[["event", "variant"]] = [setup_of(game, seats.parsed(text)) for game, text in setups.values]
    moves = moves.merge(setups, how="left").merge(data.sessions[[*seats.SESSION, "replication"]], how="left")
    moves = moves.sort_values("replication", kind="stable", ignore_index=True)
    moves["setup"] = moves["event"] + " " + moves["variant"]
    moves["with"] = moves["company"].map(lambda own: " and ".join(_COMPANY[k] for k in _COMPANY if k in own))
    moves, arms = assign_arms(
        data, moves, across=["game", "event", "setup"], apart=["with"], ignored=_OF_THE_GAMES
    )
    ending = moves["variant"].mask(moves["variant"] != "", moves["variant"] + ", ") + UNFINISHED
    return moves.assign(
        player=moves["arm"].map(_players(moves, arms)),
        colour=moves["arm"].map(dict(arms[["arm", "colour"]].values)),
        variant=moves["variant"].where(moves["finished"], ending),
    )


def setup_of(game: str, settings: dict[str, Any]) -> tuple[str, str]:
    """The event and its variant."""
    if game not in GAMES:
        return game, ", ".join(f"{n} {settings[n]}" for n in ("rounds", *crowd.GAMES[game].model_fields))
    usual = PUBLISHED["settings"][game]
    other = [f"{name} {settings[name]}" for name in usual if _exact(settings[name]) != _exact(usual[name])]
    if settings.get("punishment"):  # no part of the benchmark
        other += [f"{name} {settings[name]}" for name in settings if name.startswith("punishment_")]
    if settings.get("chat_seconds"):
        other.append(f"chat_seconds {settings['chat_seconds']}")
    return FIRST_PRICE if game == "auction" and settings["price_rule"] == "first" else game, ", ".join(other)


def _exact(value: Any) -> Any:
    """So that 0.6 equals "3/5"."""
    with suppress(ValueError):
        return Fraction(str(value))
    return value


def _players(moves: pd.DataFrame, arms: pd.DataFrame) -> dict[str, str]:
    """By arm. People whose datasets hold different games are one player, as a class over several days is."""
    names = dict(zip(arms["arm"], arms["arm"], strict=True))
    for condition, same in arms[arms["seat_kind"] == "human"].groupby("condition"):
        played = moves.loc[moves["arm"].isin(same["arm"]), ["arm", "event"]].drop_duplicates()
        if played["event"].is_unique:
            names |= dict.fromkeys(same["arm"], f"{PEOPLE} ({condition})" if condition else PEOPLE)
    return names


def _scores(moves: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    rows = [
        (*key, *(scores := gama_moves.score(own)), len(own) - scores[-1], own["finished"].all())
        for key, own in moves.groupby(list(by), sort=False)
    ]
    return pd.DataFrame(rows, columns=[*by, *SCORINGS, "decisions", "left_out", "finished"])


def _if_finished(table: pd.DataFrame, moves: pd.DataFrame, data: Data) -> pd.DataFrame:
    """A score over part of a session must not pass for the session's."""
    groups = data.seats[RUN].drop_duplicates().merge(table[_GAME_OF_A_SESSION].drop_duplicates())
    ended = groups.merge(
        moves.loc[moves["finished"], [*RUN, "game", "finished"]].drop_duplicates(), how="left"
    )
    waiting = ended[ended["finished"].isna()].set_index(_GAME_OF_A_SESSION).index
    finished = ~table.set_index(_GAME_OF_A_SESSION).index.isin(waiting)
    return table.assign(finished=finished, **{name: table[name].where(finished) for name in SCORINGS})


def by_session(data: Data, moves: pd.DataFrame) -> pd.DataFrame:
    """Over all of a session's groups and seats."""
    return _if_finished(_scores(moves, _GAME_OF_A_SESSION), moves, data)


def by_seat_kind(data: Data, moves: pd.DataFrame) -> pd.DataFrame:
    """A score of whole groups takes only the groups of one kind, and a pirate score needs a plan."""
    return _if_finished(_scores(moves, [*_GAME_OF_A_SESSION, "seat_kind"]), moves, data)


def by_run(moves: pd.DataFrame) -> pd.DataFrame:
    """Each player's scores in each group."""
    return _scores(moves, [*RUN, "player", "seat_kind", "event", "variant"])


def by_variant(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean and the sample SD over runs."""
    grouped = runs.dropna(subset="score").groupby(["player", "seat_kind", "event", "variant"], sort=False)
    spread = {f"{name}{end}": (name, how) for name in SCORINGS for end, how in (("", "mean"), ("_sd", "std"))}
    return grouped.agg(runs=("score", "size"), **spread).reset_index()


def closest(rows: pd.DataFrame) -> pd.DataFrame:
    """For each player and event, the rows of the variant that is nearest to the benchmark."""
    keys = ["player", "event", "variant"]
    sizes = rows[[*keys, *RUN]].drop_duplicates().groupby(keys, sort=False).size().reset_index(name="runs")
    order = [
        (variant.endswith(UNFINISHED), bool(variant) + variant.count(","), -count)
        for variant, count in sizes[["variant", "runs"]].values
    ]
    best = sizes.iloc[sorted(range(len(order)), key=order.__getitem__)].drop_duplicates(["player", "event"])
    return rows.merge(best[keys])


def leaderboard(runs: pd.DataFrame) -> pd.DataFrame:
    """For each scoring, player and event, the `mean` and `sd` over runs. The best overall score is first."""
    picked = closest(runs.dropna(subset="score"))
    rows = [
        (scoring, player, kind, *row)
        for scoring in SCORINGS
        for (player, kind), own in picked.groupby(["player", "seat_kind"], sort=False)
        for row in _standing(own, scoring)
    ]
    table = pd.DataFrame(
        rows, columns=["scoring", "player", "seat_kind", "event", "variant", "runs", "mean", "sd", "left_out"]
    )
    overall = table["mean"].where(table["event"] == OVERALL).groupby([table["scoring"], table["player"]])
    ranks = table.assign(rank=-overall.transform("max"), kind=table["seat_kind"].map(KINDS.index))
    return table.loc[ranks.sort_values(["scoring", "rank", "kind"]).index].reset_index(drop=True)


def _standing(runs: pd.DataFrame, scoring: str) -> Iterator[tuple[Any, ...]]:
    """The overall SD pairs the games' first runs, their second runs, and so on."""
    played = dict(list(runs.groupby("event")))
    own = [played[event] for event in SCORINGS[scoring] if event in played]
    if len(own) == len(GAMES):
        scores = pd.concat([each[scoring].reset_index(drop=True) for each in own], axis=1)
        usual = all(each["variant"].iloc[0] == "" for each in own)
        variant = (
            "" if usual else "not the benchmark" if all(e["finished"].all() for e in own) else UNFINISHED
        )
        sd = scores.mean(axis=1, skipna=False).std(skipna=False)
        yield OVERALL, variant, min(map(len, own)), scores.mean().mean(), sd, _left_out(pd.concat(own))
    for each in own:
        mean, sd = each[scoring].agg(["mean", "std"])
        yield *each[["event", "variant"]].iloc[0], len(each), mean, sd, _left_out(each)


def _left_out(runs: pd.DataFrame) -> int:
    return int(runs["left_out"].sum())


def by_round(moves: pd.DataFrame) -> pd.DataFrame:
    """The mean action; in an auction the value less the bid; in the last two games the share that scores."""
    by = ["player", "event", "variant", "round"]
    tallies = tally(moves, moves["value"], [*by, "cluster"])
    return inference.estimates(tallies.assign(binary=tallies["event"].isin(SHARES)), by).sort_values(
        "round", kind="stable", ignore_index=True
    )


def published_leaderboard() -> pd.DataFrame:
    rows = [
        (model, *row)
        for model, own in sorted(PUBLISHED["leaderboard"].items(), key=lambda item: -item[1]["mean"][-1])
        for row in zip([*GAMES, OVERALL], own["mean"], own["sd"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["player", "event", "mean", "sd"])


def published_studies() -> pd.DataFrame:
    rows = [
        (condition, *row)
        for condition, scores in PUBLISHED["studies"].items()
        for row in zip([*GAMES, OVERALL], scores, strict=True)
    ]
    return pd.DataFrame(rows, columns=["condition", "event", "score"]).dropna()


def published_score(event: str, variant: str) -> float:
    """Of the single run of GPT-3.5 (0125) with these settings, if there was one."""
    usual = dict(zip(GAMES, PUBLISHED["studies"]["default"], strict=False)).get(event)
    found = PUBLISHED["parameters"].get(event, {}).get(variant) if variant else usual
    return float("nan") if found is None else found

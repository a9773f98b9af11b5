"""The n-player games' tables as one frame of moves, and the scores of any set of them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from data_export.analysis import rounds as app_rounds
from data_export.analysis import seats
from data_export.dataset.pooling import Data
from data_export.game_rules import rules_of

if TYPE_CHECKING:
    from crowd_app import rules as crowd
    from pirate_app import rules as pirate
    from royale_app import rules as royale
else:
    crowd, royale, pirate = (rules_of(f"{name}_app") for name in ("crowd", "royale", "pirate"))

RUN = [*seats.SESSION, "matching_group"]  # one group's whole game
NO_SCORES = (float("nan"), float("nan"))

# A member of a group, its move or None, and what the curves show of that move.
_Made = tuple[Any, Any, Any]
# From a group's rows in one round: its moves, and whether that round ended the game.
_Reader = Callable[[list[Any], dict[str, Any]], tuple[list[_Made], bool]]


def _crowd_round(members: list[Any], settings: dict[str, Any]) -> tuple[list[_Made], bool]:
    made: list[_Made] = []
    for row in members:
        if pd.isna(row.action):
            made.append((row, None, None))
        elif pd.isna(row.valuation):
            made.append((row, crowd.Move(int(row.action)), row.action))
        else:
            made.append((row, crowd.Move(int(row.action), int(row.valuation)), row.valuation - row.action))
    return made, members[0].round == settings["rounds"]


def _royale_round(members: list[Any], settings: dict[str, Any]) -> tuple[list[_Made], bool]:
    row = next(each for each in members if each.shooter)
    left = [each.position for each in members if not each.eliminated]
    over = royale.is_over(left, row.round, settings["max_turns"])
    if pd.isna(row.target):
        return [(row, None, None)], over
    shot = royale.Shot(row.position, row.target, {each.position: each.hit_rate for each in members})
    return [(row, shot, royale.scores([shot])[0] / 100)], over


def _pirate_round(members: list[Any], settings: dict[str, Any]) -> tuple[list[_Made], bool]:
    """A vote on a default plan is left out with that plan, whose offers the table does not hold."""
    proposer, *voters = members
    plan = [getattr(proposer, field) for field in pirate.SHARE_FIELDS[: len(members)]]
    made: list[_Made] = [(proposer, None if pd.isna(plan).any() else list(map(int, plan)), None)]
    for distance, row in enumerate(voters, 1):
        if pd.isna(row.offer) or pd.isna(row.accept):
            made.append((row, None, None))
        else:
            vote = pirate.Vote(distance, int(row.offer), bool(row.accept))
            made.append((row, vote, pirate.vote_score([vote]) / 100))
    return made, bool(proposer.passed)


# Each app's reader, its game unless a setting names it, and a column that is filled once a round is settled.
_APPS: dict[str, tuple[_Reader, str, str]] = {
    "crowd_app": (_crowd_round, "", "group_result"),
    "royale_app": (_royale_round, "battle_royale", "eliminated"),
    "pirate_app": (_pirate_round, "pirate", "passed"),
}
APPS = list(_APPS)
_COPIED = [*RUN, "round", "seat_kind", "sitter", "cluster"]


def read(data: Data) -> pd.DataFrame:
    """A row for each decision that a settled round asked for, where the game and its settings are known.

    `move` is None after a timeout or a fallback, in an excluded row, and where a bot had taken a person's
    seat. `company` has the kinds of the run's other players, and `finished` says whether its game has ended.
    """
    everybody = seats.sitters(data)
    records = [record for app in APPS if app in data for record in _moves(data, app, everybody)]
    columns = [*_COPIED, "game", "settings", "company", "finished", "move", "value"]
    moves = pd.DataFrame(records, columns=columns).astype({"value": float, "finished": bool})
    return moves.assign(finished=moves.groupby([*RUN, "game"])["finished"].transform("any"))


def _moves(data: Data, app: str, everybody: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    reader, name, outcome = _APPS[app]
    rows = app_rounds.read(data, app)
    rows = rows.assign(
        **everybody[["took_over", "who", "settings"]].iloc[rows["sitter"]].set_axis(rows.index)
    )
    for _, run in rows.dropna(subset=[outcome, "settings"]).groupby(RUN, sort=False):
        text, players = run["settings"].iloc[0], dict(run[["who", "seat_kind"]].drop_duplicates().values)
        settings = seats.parsed(text)
        if "players" not in settings or not (name or settings["game"] in crowd.GAMES):
            continue
        rounds: dict[int, list[Any]] = {}
        for row in run.sort_values(["round", "position"]).itertuples():
            rounds.setdefault(row.round, []).append(row)
        for members in rounds.values():
            made, over = reader(members, settings)
            for row, move, value in made:
                company = frozenset(kind for who, kind in players.items() if who != row.who)
                chosen = (None, None) if row.took_over or pd.notna(row.excluded) else (move, value)
                place = (getattr(row, column) for column in _COPIED)
                yield *place, name or settings["game"], text, company, over, *chosen


def score(moves: pd.DataFrame) -> tuple[float, float, int]:
    """Both scorings of some moves of one session, and how many of them count. A score may be NaN."""
    chosen, game = moves[moves["move"].notna()], moves["game"].iloc[0]
    made, both = list(chosen["move"]), None
    if game == "battle_royale":
        both = royale.scores(made) if made else None
    elif game == "pirate":
        votes = [move for move in made if isinstance(move, pirate.Vote)]
        plans = [move for move in made if not isinstance(move, pirate.Vote)]
        both = pirate.scores(plans, votes) if plans and votes else None
    else:
        return _crowd_score(crowd.game_of(seats.parsed(moves["settings"].iloc[0])), chosen)
    return (float(both[0]), float(both[1]), len(made)) if both else (*NO_SCORES, 0)


def _crowd_score(game: "crowd.Game", chosen: pd.DataFrame) -> tuple[float, float, int]:
    by_round: dict[tuple[int, int], list[crowd.Move]] = {}
    for group, number, move in chosen[["matching_group", "round", "move"]].values:
        by_round.setdefault((group, number), []).append(move)
    rounds = [own for own in by_round.values() if len(own) == game.players or not game.scores_groups]
    both = game.scores(rounds) if rounds else None
    return (float(both[0]), float(both[1]), sum(map(len, rounds))) if both else (*NO_SCORES, 0)

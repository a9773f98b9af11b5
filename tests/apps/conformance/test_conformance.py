"""What holds for every built-in session config. A new one needs a file of its name in cases/.

Set SEATLAB_UPDATE_SNAPSHOTS=1 to write the files in prompts/ afresh, and read the diff.
"""

import json
import os
import re
from collections import defaultdict
from decimal import Decimal
from functools import cache
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import pytest

import data_export
from data_export.analysis import gama
from data_export.dataset.columns import PAYOFF, ROUNDS
from seatlab.project import SESSION_CONFIGS
from tests.apps.conformance.case import CASES
from tests.apps.conformance.sessions import Sessions
from tests.support.lab import calls, table

COMMON = {column.name for column in [*ROUNDS, PAYOFF]}
PLACE = ("matching_group", "round", "group", "seat", "position", "role")


@pytest.fixture(scope="module")
def sessions_of(tmp_path_factory):
    return cache(lambda config: Sessions(config, tmp_path_factory.mktemp(config)))


@pytest.fixture(
    scope="module", params=list(dict.fromkeys([*(each["name"] for each in SESSION_CONFIGS), *CASES]))
)
def game(request, sessions_of):
    return sessions_of(request.param)


def draws(game, out):
    left_out = {*COMMON, *game.case.choices, *game.case.outcomes} - set(PLACE)
    return [{name: row[name] for name in row.keys() - left_out} for row in game.rows(out)]


def test_the_order_of_arrival_changes_nothing(game):
    seats = list(range(game.case.seats))
    assert game.rows(game.arriving(seats)) == game.rows(game.arriving(seats[::-1])) != []


def test_a_seed_gives_the_same_draws_whoever_plays_and_whatever_they_do(game):
    for out in (game.people, game.mixed, game.sleepers):
        one, other = ({(r["round"], r["seat"]): r for r in draws(game, each)} for each in (out, game.models))
        places = one.keys() & other.keys() if game.case.eliminates else one.keys() | other.keys()
        assert len(places) >= game.case.seats
        assert [one.get(place) for place in places] == [other.get(place) for place in places]


def test_people_models_and_mixed_groups_give_the_same_columns(game):
    folders = (game.people, game.models, game.mixed)
    for out, kind in zip(folders, ("human", "bot", "mixed"), strict=True):
        assert kind in {row["group_kind"] for row in game.rows(out)}
        assert table(out, "codebook") == table(game.models, "codebook")
        for name in (game.case.app, "seats", "decisions", "sessions"):
            assert list(table(out, name)[0]) == list(table(game.models, name)[0])


def test_every_field_is_documented(game):
    meanings = [row["meaning"] for row in table(game.models, "codebook")]
    assert not [meaning for meaning in meanings if re.fullmatch(r"The \w+ field \w+ of \w+", meaning)]


@pytest.mark.parametrize("session", ["models", "people", "mixed", "sleepers"])
def test_payoffs_follow_from_the_decisions(game, session):
    out = getattr(game, session)
    if not game.case.payoffs:
        assert {row["payoff"] for row in game.rows(out)} == {""}
        return
    decided, groups = defaultdict(dict), defaultdict(list)
    for row in table(out, "decisions"):
        if row["app"] == game.case.app:
            decided[row["seat"], row["round"]][row["field"]] = row["value"]
    for row, drawn in zip(game.rows(out), draws(game, out), strict=True):
        move = drawn | decided[row["seat"], row["round"]]
        groups[row["round"], row["group"]].append((move, Decimal(row["payoff"])))
    assert groups
    for members in groups.values():
        moves, payoffs = zip(*members, strict=True)
        assert list(game.case.payoffs(list(moves), game.settings)) == list(payoffs)


def test_no_page_gives_away_a_decision_before_its_time(game):
    mattered = []
    for position in {1, max(int(row["position"]) for row in game.rows(game.models))}:
        low = game.plainly_watched if position == 1 else game.watched(position)
        high = game.watched(position, others_pick=-1)
        blind = list(takewhile(lambda page: page[0] not in game.case.reveals, low))
        assert blind == high[: len(blind)]
        mattered.append(low != high)
    assert any(mattered) or not game.case.reveals, "if the others' decisions don't matter, this shows nothing"


def test_no_page_gives_away_what_is_private_to_another_seat(game):
    plain = game.plainly_watched
    for secret in game.case.secrets:
        assert game.watched(1, secret=secret) == plain


def test_a_timeout_is_never_exported_as_a_choice(game):
    decisions = [row for row in table(game.sleepers, "decisions") if row["app"] == game.case.app]
    assert {row["source"] for row in decisions} == {"timeout"}
    for name in game.case.choices:
        assert any(row[name] for row in game.rows(game.models)), name
        assert not any(row[name] for row in game.rows(game.sleepers)), name
    assert {row["status"] for row in table(game.sleepers, "seats")} == {"finished"}


def test_a_dropout_blocks_nobody(game):
    seats = table(game.mixed, "seats")
    assert {row["status"] for row in seats} == {"finished"}
    assert {row["seat"]: row["replaced_why"] for row in seats if row["replaced_why"]} == {"1": "dropout"}
    assert {row["seat_kind"] for row in game.rows(game.mixed) if row["seat"] == "1"} == {"llm"}


@pytest.mark.parametrize("config", gama.GAMES)
def test_no_timeout_and_no_replacement_is_scored(config, sessions_of):
    game = sessions_of(config)
    asleep, mixed = (data_export.load(out) for out in (game.sleepers, game.mixed))
    scores = gama.by_session(asleep, gama.read(asleep))
    assert scores[["finished", "decisions"]].values.tolist() == [[True, 0]]
    assert scores[list(gama.SCORINGS)].isna().all(axis=None)
    chosen = [row for row in game.rows(game.mixed) if row["source"] and row["seat"] != "1"]
    assert gama.read(mixed)["move"].count() == len(chosen) > 0


def test_no_internal_name_reaches_a_prompt(game):
    columns = game.rows(game.models)[0]
    app = import_module(game.case.app)
    names = [game.case.app, *game.settings, *columns, *app.Player.__table__.columns.keys()]
    # A name of one word, such as `vote`, may be plain English too.
    coined = [name for name in names if "_" in name.strip("_")]
    coined += [page.__name__ for page in app.page_sequence if re.search("[a-z][A-Z]", page.__name__)]
    banned = re.compile("|".join([*coined, *game.case.banned]), re.IGNORECASE)
    assert game.requests
    for request in game.requests:
        assert not banned.findall(
            json.dumps([request["messages"], request["response_format"]["json_schema"]])
        )


def test_prompts_match_their_snapshot(game):
    texts, last_call = {}, {}
    for call in calls(game.models):
        texts |= {message["id"]: message["content"] for message in call["messages"] if "content" in message}
        last_call[str(call["seat"])] = call["messages"]
    first_in_role = {row["role"]: row["seat"] for row in reversed(game.rows(game.models))}
    rendered = "\n".join(
        f">>> {role or 'any seat'}, {message['role']}\n{texts[message['id']]}\n"
        for role, seat in sorted(first_in_role.items())
        for message in last_call[seat]
    )
    path = Path(__file__).with_name("prompts") / f"{game.config}.txt"
    if os.environ.get("SEATLAB_UPDATE_SNAPSHOTS"):
        path.write_text(rendered, encoding="utf-8")
    assert rendered == path.read_text(encoding="utf-8")

from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatlab.kit.matching import Entrant
from seatlab.kit.pairs.framing import counterbalance
from seatlab.kit.pairs.partners import draw_partners
from seatlab.kit.pairs.settings import MAX_ROUNDS
from tests.apps.pairs import settings


def test_a_match_goes_on_with_the_stated_probability_up_to_the_stated_cap():
    rule = settings(rounds=0, continuation_probability=0.75, max_rounds=4, matches=2)
    lengths = [rule.match_lengths(seed) for seed in range(4000)]
    for match in (0, 1):
        counts = Counter(each[match] for each in lengths)
        shares = {length: count / 4000 for length, count in counts.items()}
        assert shares == pytest.approx({1: 1 / 4, 2: 3 / 16, 3: 9 / 64, 4: 27 / 64}, abs=0.025)
    assert sum(each == [1, 1] for each in lengths) / 4000 == pytest.approx(1 / 16, abs=0.015)


@given(st.integers())
def test_a_session_ends_at_its_cap(seed):
    rule = settings(rounds=0, continuation_probability=0.99, matches=150)
    assert rule.rounds_needed(seed) == rule.most_rounds == MAX_ROUNDS
    assert min(rule.match_lengths(seed)) >= 1


@st.composite
def designs(draw):
    pairs, stratified = draw(st.integers(2, 6)), draw(st.booleans())
    people = pairs * draw(st.integers(0, 2)) if stratified else draw(st.integers(0, 2 * pairs))
    slots = draw(st.permutations([1, 2] * pairs))
    fixed = draw(st.sampled_from([0, 1, 2 * pairs]))
    seats = [Entrant(n + 1, n < people, slot if n < fixed else None) for n, slot in enumerate(slots)]
    return draw(st.sampled_from(["pd", "ultimatum"])), seats, stratified, draw(st.integers())


def partners_by_seat(config, seats, stratified, partners):
    """Checks what holds under any matching."""
    met, positions = defaultdict(list), defaultdict(set)
    for pairs in partners.by_round:
        assert sorted(seat for pair in pairs for seat in pair) == [seat.number for seat in seats]
        assert not stratified or len({sum(seats[n - 1].person for n in pair) for pair in pairs}) == 1
        for pair in pairs:
            for position, (seat, partner) in enumerate((pair, pair[::-1]), 1):
                assert seats[seat - 1].position in (None, position)
                met[seat].append(partner)
                positions[seat].add(position)
    assert config == "pd" or all(len(held) == 1 for held in positions.values())
    return met


@given(designs(), st.integers(2, 12))
def test_nobody_meets_a_partner_again_before_having_met_all_that_they_can(design, matches):
    config, seats, stratified, seed = design
    partners = draw_partners(seed, settings(config, rounds=2, matches=matches), seats, stratified)
    for seat, met in partners_by_seat(config, seats, stratified, partners).items():
        possible = partners.possible[seat]
        assert met[::2] == met[1::2]
        assert len(set(met)) == min(matches, possible)
        assert possible == 1 or all(before != after for before, after in pairwise(met[::2]))


@given(designs())
def test_strangers_meet_exactly_as_many_seats_as_they_are_told(design):
    config, seats, stratified, seed = design
    partners = draw_partners(seed, settings(config, rounds=200, matching="stranger"), seats, stratified)
    met = partners_by_seat(config, seats, stratified, partners)
    assert {seat: len(set(each)) for seat, each in met.items()} == partners.possible


def test_partners_change_only_inside_a_matching_group():
    seats = [Entrant(number) for number in range(1, 9)]
    partners = draw_partners(1, settings(matches=3, matching_group_size=4), seats, stratified=False)
    assert set(partners_by_seat("pd", seats, False, partners)[1]) == {2, 3, 4}


@given(st.integers(), st.lists(st.integers(0, 2), min_size=1, max_size=40))
def test_every_stratum_gets_the_four_layouts_equally_often(seed, strata):
    layouts = counterbalance(seed, [settings()] * len(strata), strata)
    for wanted in ({0}, {1}, {2}, {0, 1, 2}):
        counts = Counter(layout for layout, stratum in zip(layouts, strata, strict=True) if stratum in wanted)
        assert max(counts.values(), default=0) - min([*counts.values(), 0, 0, 0, 0][:4]) <= 1


def test_a_lone_seat_gets_each_layout_by_lot_and_a_fixed_wish_is_kept():
    lone = Counter(counterbalance(seed, [settings()], [0])[0] for seed in range(2000))
    assert list(lone.values()) == pytest.approx([500] * 4, abs=70)
    fixed = counterbalance(1, [settings(label_meaning="reversed")] * 4, [0] * 4)
    assert Counter(fixed) == {("reversed", "standard"): 2, ("reversed", "reversed"): 2}

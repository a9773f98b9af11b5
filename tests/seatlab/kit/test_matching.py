from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatlab.kit.matching import Entrant, draw_groups, matching_group_sizes


@pytest.mark.parametrize(
    ("seats", "wanted", "sizes"),
    [
        (3, [9], [3]),
        (15, [9], [15]),
        (21, [9], [9, 12]),
        (150, [9], [9] * 14 + [12] * 2),
        (15, [6, 9], [6, 9]),
    ],
)
def test_left_over_groups_are_spread(seats, wanted, sizes):
    assert matching_group_sizes(seats, 3, wanted) == sizes


@pytest.mark.parametrize(
    ("seats", "wanted", "message"),
    [
        (10, [9], "Use 9 or 12 seats"),
        (2, [9], "Use 3 seats"),
        (0, [9], "Use 3"),
        (12, [6, 9], "add up to 15"),
    ],
)
def test_seats_that_do_not_fit_are_refused(seats, wanted, message):
    with pytest.raises(ValueError, match=message):
        matching_group_sizes(seats, 3, wanted)


@st.composite
def seatings(draw):
    """Matching groups whose people divide evenly, with some positions fixed."""
    group_size, sizes, seats = draw(st.integers(2, 5)), [], []
    for groups in draw(st.lists(st.integers(1, 5), min_size=1, max_size=3)):
        people = groups * draw(st.integers(0, group_size))
        slots = draw(st.permutations(list(range(1, group_size + 1)) * groups))
        for index, slot in enumerate(slots):
            seats.append(Entrant(len(seats) + 1, index < people, draw(st.sampled_from([None, slot]))))
        sizes.append(groups * group_size)
    return seats, sizes, group_size


@given(seatings(), st.integers(), st.booleans())
def test_groups_keep_to_matching_groups_positions_and_composition(seating, seed, stratified):
    seats, sizes, group_size = seating
    home = [number for number, size in enumerate(sizes) for _ in range(size)]
    groups = draw_groups(seed, 1, seats, sizes, group_size, stratified)
    assert groups == draw_groups(seed, 1, seats, sizes, group_size, stratified)
    assert sorted(seat for group in groups for seat in group) == [seat.number for seat in seats]
    compositions = set()
    for group in groups:
        members = [seats[number - 1] for number in group]
        assert len(group) == group_size
        assert len({home[number - 1] for number in group}) == 1
        assert all(seat.position in (None, position) for position, seat in enumerate(members, 1))
        compositions.add((home[group[0] - 1], sum(seat.person for seat in members)))
    assert not stratified or len(compositions) == len(sizes)


@pytest.mark.parametrize("stratified", [False, True])
def test_a_person_gets_every_position_and_meets_every_bot_equally_often(stratified):
    seats = [Entrant(number, person=number <= 3) for number in range(1, 10)]
    rounds = [draw_groups(7, period, seats, [9], 3, stratified) for period in range(3000)]
    own = [group for groups in rounds for group in groups if 1 in group]
    positions = Counter(group.index(1) for group in own)
    met = Counter(seat for group in own for seat in group)
    assert [positions[index] for index in range(3)] == pytest.approx([1000] * 3, rel=0.1)
    assert [met[bot] for bot in range(4, 10)] == pytest.approx([1000 if stratified else 750] * 6, rel=0.1)


def test_without_stratification_the_kinds_do_not_move_the_draw():
    people, bots = ([Entrant(number, person) for number in range(1, 10)] for person in (True, False))
    assert draw_groups(1, 1, people[:4] + bots[4:], [9], 3, False) == draw_groups(1, 1, bots, [9], 3, False)


@pytest.mark.parametrize(
    ("seats", "message"),
    [
        ([Entrant(1, True), Entrant(2), Entrant(3), Entrant(4)], "cannot share 1 people"),
        ([Entrant(1, position=3), Entrant(2), Entrant(3), Entrant(4)], "no position 3"),
        ([Entrant(number, position=1) for number in range(1, 5)], "only 2 groups"),
    ],
)
def test_impossible_designs_are_refused(seats, message):
    with pytest.raises(ValueError, match=message):
        draw_groups(1, 1, seats, [4], 2, stratified=True)

"""A quiz result belongs to a seat only if its own player gave the answers."""

from tests.support import lab, studies
from tests.support.standin import StandIn, completion


def test_neither_a_replacements_nor_a_fallbacks_quiz_is_the_seats(tmp_path):
    with StandIn() as good, StandIn(reply=lambda body: completion("Hm.")) as bad:
        seats = {"agent": "human"}, studies.models(good, 1), studies.models(bad, 1, attempts=1)
        with lab.serving(studies.flipvote(*seats, rounds=1, settings={"quiz": True}), tmp_path) as served:
            person = lab.Person(served.links[0])
            person.look()
            person.request(person.page.path, person.form({"consent": 0}))
            served.wait_until_complete()
    assert [bool(row["quiz_score"]) for row in lab.table(served.out, "seats")] == [False, True, False]

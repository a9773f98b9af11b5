"""Compositions against an app that hands out its treatments in turn."""

import json
import shutil
from collections import Counter

from playwright.sync_api import expect

from seatlab.storage.balance import imbalances
from seatlab.storage.plan import Seat
from seatlab.study.design import derive
from seatlab.study.seating import draw_order
from tests.support.console import console_page
from tests.support.lab import seatlab, serving
from tests.support.stock_otree import FOREIGN

SEATS = [Seat(agent="human", kind="human")] * 6 + [Seat(agent="scripted:random", kind="scripted")] * 2
IN_TURN = """
class Group(BaseGroup):
    frame = models.StringField()


def creating_session(subsession):
    for place, group in enumerate(subsession.get_groups()):
        group.frame = ["gain", "loss"][place % 2]
"""


def people_by_group(seed):
    order = draw_order(SEATS, 2, [2] * 4, [2, 1], seed)
    return tuple(sum(number <= 6 for number in order[start : start + 2]) for start in range(0, 8, 2))


def test_every_assignment_of_compositions_is_equally_likely():
    counts = Counter(map(people_by_group, range(1200)))
    assert {tuple(sorted(each)) for each in counts} == {(1, 1, 2, 2)}
    assert len(counts) == 6
    assert all(160 < count < 240 for count in counts.values())


def test_only_a_wide_gap_is_named():
    def groups(people, *stakes):
        sums = [len(stakes), sum(stakes), sum(stake**2 for stake in stakes)]
        common = {"app": "a", "composition": f"{people} of 2", "rows": len(stakes)}
        return [common | {"numbers": {"stake": sums}, "levels": {}}]

    assert imbalances(groups(1, 20, 100, 100) + groups(2, 20, 20, 100)) == []
    assert imbalances(groups(1, 20, 20) + groups(2, 20, 20)) == []
    [sentence] = imbalances(groups(1, 20, 20) + groups(2, 100, 100))
    assert "stake averages 20 where 1 of 2 seats are people and 100 where 2 of 2" in sentence


def test_a_draw_that_keeps_step_with_the_app_is_named_everywhere(browser, tmp_path):
    project = shutil.copytree(FOREIGN, tmp_path / "project")
    app = project / "dilemma" / "__init__.py"
    app.write_text(app.read_text("utf-8").replace("class Group(BaseGroup):\n    pass\n", IN_TURN), "utf-8")
    seeds = {people_by_group(derive(seed, 0, 0)): seed for seed in range(50)}
    seats = [{"agent": "human", "count": 6}, {"agent": "scripted:random", "count": 2}]
    study = {"config": "dilemma", "seed": seeds[2, 1, 2, 1], "people_per_group": [2, 1], "seats": seats}
    words = "group.frame = "
    with serving(study, tmp_path, project=project) as server, console_page(browser, server) as page:
        assert words in server.output
        expect(page.locator("#warnings")).to_contain_text(words)
    assert words in json.loads((server.out / "manifest.json").read_text("utf-8"))["imbalances"][0]
    assert words in seatlab("check", tmp_path / "study.toml", cwd=project).stdout
    balanced = seatlab("check", tmp_path / "study.toml", "--set", f"seed={seeds[2, 2, 1, 1]}", cwd=project)
    assert (balanced.returncode, words in balanced.stdout) == (0, False)

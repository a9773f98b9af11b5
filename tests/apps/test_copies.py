"""`seatlab init --game`, and the edit that docs/add-a-game.md makes to a copy."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import seatlab
from data_export.errors import SeatlabError
from tests.apps.conformance.case import case_of
from tests.support import lab

GUIDE = (Path(__file__).parents[2] / "docs" / "add-a-game.md").read_text("utf-8")
ONE_OF_EACH_APP = ["flipvote", "pd", "dictator", "auction", "battle_royale", "pirate", "survey", "trust"]


def run_in(folder, studies):
    script = (
        "import json, sys, seatlab\n"
        "for out, study in json.loads(sys.argv[1]).items():\n"
        "    assert not seatlab.run(study, out, quiet=True).failures"
    )
    subprocess.run([sys.executable, "-c", script, json.dumps(studies)], cwd=folder, check=True)


def test_a_copy_of_each_app_plays_beside_its_original_and_by_its_rules(tmp_path):
    studies = {}
    for game in ONE_OF_EACH_APP:
        seatlab.init(tmp_path, game=game)
        case = case_of(game)
        seats = [{"agent": "scripted:random", "count": case.seats}]
        for config in (game, f"my_{game}"):
            studies[config] = {"config": config, "settings": dict(case.settings), "seats": seats}
    run_in(tmp_path, studies)
    for game in ONE_OF_EACH_APP:
        copy, original = (
            lab.table(tmp_path / f"my_{game}", f"my_{game}_app"),
            lab.table(tmp_path / game, case_of(game).app),
        )
        assert list(copy[0]) == list(original[0])
        assert {row["source"] for row in copy} <= {"scripted", ""}
        one, other = (lab.table(tmp_path / out, "sessions")[0] for out in (game, f"my_{game}"))
        assert json.loads(one["settings"]) == json.loads(other["settings"])


def test_the_guides_commands_and_edits_give_its_game(tmp_path):
    make, _, run = re.search(r"```\n(seatlab init.*?)\n```", GUIDE, re.DOTALL)[1].splitlines()
    assert lab.seatlab(*make.split()[1:], cwd=tmp_path).stdout.endswith(f"try: {run}\n")
    folder = tmp_path / "my-lab"
    edits = re.findall(r"^--- (\S+)\n((?:[-+ ](?!--).*\n)+)", GUIDE, re.MULTILINE)
    assert len(edits) >= 4
    for name, change in edits:
        lines, text = change.splitlines(keepends=True), (folder / name).read_text("utf-8")
        old, new = ("".join(line[1:] for line in lines if line[0] in marks) for marks in ("- ", "+ "))
        assert text.count(old) == 1, old
        (folder / name).write_text(text.replace(old, new), "utf-8")
    done = lab.seatlab(*run.split()[1:], cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    sender, receiver = lab.table(folder / "runs" / "gift", "gift_app")
    sent, returned = int(sender["sent"]), int(sender["returned"] or 0)
    assert (int(sender["payoff"]), int(receiver["payoff"])) == (10 - sent + 2 * returned, 3 * sent - returned)
    assert returned


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": "trustt"}, 'no built-in game "trustt".*trust'),
        ({"game": "pd", "name": "My game"}, "cannot name an app"),
        ({"game": "pd", "name": "../up"}, "cannot name an app"),
        ({"game": "pd", "name": "pd"}, "names a built-in"),
        ({"game": "pd", "name": "payment_app"}, "names a built-in"),
        ({"game": "pd", "name": "pilot"}, "example study"),
        ({"name": "mine"}, "Say which"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(SeatlabError, match=message):
        seatlab.init(tmp_path / "lab", **options)
    assert not list(tmp_path.iterdir())


def test_nothing_of_a_users_is_overwritten(tmp_path):
    edited = seatlab.init(tmp_path / "lab", game="pd") / "my_pd_app" / "rules.py"
    edited.write_text("# mine", "utf-8")
    with pytest.raises(SeatlabError, match="exists"):
        seatlab.init(tmp_path / "lab", game="trust", name="my_pd")
    assert edited.read_text("utf-8") == "# mine"
    (tmp_path / "settings.py").write_text("SESSION_CONFIGS = []", "utf-8")
    with pytest.raises(SeatlabError, match="no lab folder"):
        seatlab.init(tmp_path, game="pd")


def test_a_labs_own_config_keeps_a_name_that_a_built_in_game_has_too(tmp_path):
    own = '\nSESSION_CONFIGS = [*SESSION_CONFIGS, SESSION_CONFIGS[1] | {"name": "trust"}]\n'
    with (seatlab.init(tmp_path) / "settings.py").open("a", encoding="utf-8") as file:
        file.write(own)
    run_in(tmp_path, {"out": {"config": "trust", "seats": [{"agent": "scripted:grim", "count": 2}]}})
    assert len(lab.table(tmp_path / "out", "pd_app")) == 10


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("game.toml", "multiplier = 3", "", r'"multiplier" has no default\. .*game\.toml'),
        (
            "texts/en.toml",
            "\nneutral =",
            "\nplain =",
            r'gift_app/texts/en\.toml has no text "story\.neutral"\. Add "neutral" under \[story\]\.$',
        ),
        (
            "texts/en.toml",
            "heading =",
            "headline =",
            r'failed: gift_app/texts/en\.toml has no text "heading"\. Add it above the first table\.$',
        ),
        (
            "texts/en.toml",
            "**{endowment}**",
            "{endowmnet}",
            r'"sender\.reminder" .* \{endowmnet\}.* Did you mean "endowment"\?$',
        ),
    ],
)
def test_a_slip_in_a_copy_names_the_file_to_mend(file, old, new, message, tmp_path):
    path = seatlab.init(tmp_path, game="trust", name="gift") / "gift_app" / file
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    assert re.search(message, lab.seatlab("check", "studies/gift.toml", cwd=tmp_path).stderr)


def test_a_copy_with_typed_amounts_records_no_order_of_options_whatever_it_sets_up(tmp_path):
    path = seatlab.init(tmp_path, game="trust", name="gift") / "gift_app" / "__init__.py"
    with path.open("a", encoding="utf-8") as file:
        file.write("\ndef creating_session(subsession):\n    game.set_up(subsession)\n")
    run_in(tmp_path, {"out": "studies/gift.toml"})
    rows = lab.table(tmp_path / "out", "gift_app")
    assert [(row["label_meaning"], row["option_order"]) for row in rows] == [("", "")] * 2

"""A bad study is refused before anything exists, with the place, the cause and the nearest valid name."""

import re

import pytest

import seatlab
from data_export.errors import SeatlabError
from tests.support import lab

GOOD = """config = "flipvote"
sessions = 2

[settings]
treatment = "symmetric"

[[seats]]
agent = "scripted:random"
count = 1

[[seats]]
agent = "openai:x"
count = 2
temperature = 0.5

[factors]
memory = ["full", "none"]

[limits]
seats_at_once = 9
"""

CASES = [
    ("sessions = 2", "sesions = 2", r'line 2: .*"sesions".*Did you mean "sessions"'),
    ("sessions = 2", "sessions = 0", r"line 2: sessions = 0"),
    ("sessions = 2", "sessions = 100000000000", r"line 2: .*limit is 1,000,000"),
    ("sessions = 2", "sessions = ", r"not valid TOML.*line 2"),
    ('config = "flipvote"', 'config = "Flipvot"', r'line 1: .*Did you mean "flipvote"'),
    ('config = "flipvote"', "", r'"config" is missing'),
    ("treatment =", "treatmnt =", r'line 5, \[settings\]: .*Did you mean "treatment"'),
    ('"symmetric"', '"right_skew"', r'line 5, \[settings\]: .*Did you mean "right_skewed"'),
    ('treatment = "symmetric"', "rounds = 19", r"line 5, \[settings\]: rounds = 19"),
    ("[settings]", "[setings]", r'line 4: .*Did you mean "settings"'),
    ("count = 1", "count = 2", r"line 7: 4 seats do not divide into groups of 3. Use 3 or 6"),
    ("count = 1", "count = true", r"line 9, \[\[seats\]\] table 1: count = True"),
    ("count = 1", "count = 3001", r"1 to 1,000 seats"),
    ("count = 1", "temperature = 1", r'line 9, .*"temperature" has no effect on a scripted:random seat'),
    ("scripted:random", "scripted:equilibrum", r'line 8, .*table 1: .*Did you mean "equilibrium"'),
    ("scripted:random", "scripted:no.py:f", r"line 8, .*no file .*no.py"),
    ("scripted:random", "human", r"seatlab serve"),
    ("openai:x", "opnai:x", r'line 12, .*table 2: .*Did you mean "openai"'),
    ("openai:x", "model", r"needs a model.*--model"),
    ("temperature =", "temprature =", r'line 14, .*table 2: .*Did you mean "temperature"'),
    ("temperature = 0.5", 'temperature = "0,5"', r"line 14, .*temperature = '0,5'"),
    ("temperature = 0.5", "temperature = true", r"line 14, .*temperature = True"),
    ("temperature = 0.5", 'reasoning = "stepbystep"', r'line 14, .*Did you mean "step_by_step"'),
    ("temperature = 0.5", 'api_key = "sk-secret"', r"line 14, .*keys stay out of study files(?!.*sk-secret)"),
    ("temperature = 0.5", 'persona = "You are {age}."', r"line 14, .*placeholders"),
    ("temperature = 0.5", 'wording = "nowhere"', r"line 14, .*no folder"),
    ("temperature = 0.5", "position = 4", r"position = 4 does not exist"),
    ("temperature = 0.5", "position = 1", r"Too many seats ask for position 1"),
    ("temperature = 0.5", "settings = { rounds = 2 }", r"line 14, .*same for all seats"),
    ("temperature = 0.5", "price = { inptu = 1, output = 2 }", r'line 14, .*Did you mean "input"'),
    ("memory =", "memroy =", r'line 17, \[factors\]: .*Did you mean "memory"'),
    ('"none"]', '"last:x"]', r"line 17, \[factors\]: .*last:N"),
    ('"none"]', '"full"]', r"line 17, .*twice"),
    ('["full", "none"]', '"full"', r"line 17, .*needs a list of levels"),
    (
        "[factors]",
        "[factors]\n" + "".join(f"params.p{n} = [1, 2, 3]\n" for n in range(40)),
        r"limit is 10,000",
    ),
    ('memory = ["full", "none"]', "seed = [1, 2]", r"line 17, .*raise `sessions`"),
    ('memory = ["full", "none"]', 'base_url = ["http://a/v1?key=1"]', r"line 17, .*no query or password"),
    (
        "[limits]",
        "[factors.mind]\na = { memory = 'notes' }\n[limits]",
        r'"memory" is set by this factor and by',
    ),
    ("temperature = 0.5", "sessions = 3", r"line 14, .*Move it above the first table"),
    ("seats_at_once", "budget", r'line 20, \[limits\]: .*Did you mean "budget_usd"'),
    ("seats_at_once = 9", "budget_usd = 9", r"budget_usd needs the price of x"),
    ("sessions = 2", "people_per_group = 1", r"line 2: .*needs 1 human seats"),
]


@pytest.mark.parametrize(("old", "new", "message"), CASES, ids=[case[1][:30] for case in CASES])
def test_a_mistake_is_named(tmp_path, old, new, message):
    path = tmp_path / "study.toml"
    path.write_text(GOOD.replace(old, new), encoding="utf-8")
    with pytest.raises(SeatlabError) as refused:
        seatlab.run(path, tmp_path / "out")
    assert re.search(message, str(refused.value))
    assert not (tmp_path / "out").exists()


def test_people_are_never_left_untold_or_told_something_false():
    seats = [{"agent": "human"}, {"agent": "scripted:random"}]
    with pytest.raises(SeatlabError, match="people must be told"):
        seatlab.check({"config": "pd", "seats": seats, "lab": {"disclosure": "none"}})
    with pytest.raises(SeatlabError, match="may be false"):
        seatlab.check({"config": "pd", "seats": seats, "settings": {"partner_is_person": True}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "ronds=3"], r'--set ronds: .*Did you mean "rounds"'),
        (["--set", "rounds"], r"--set needs KEY=VALUE"),
        (["--model", "gpt"], r'--model: there is no agent "gpt"'),
        (["--only", "memory=non"], r'Did you mean "memory=none"'),
    ],
)
def test_a_mistake_on_the_command_line_is_one_sentence(tmp_path, options, message):
    (tmp_path / "study.toml").write_text(GOOD, encoding="utf-8")
    done = lab.seatlab("check", "study.toml", *options, cwd=tmp_path)
    assert done.returncode == 1
    assert re.fullmatch(f"Error: .*{message}.*\n", done.stderr)

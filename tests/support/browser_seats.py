"""The project whose pages have scripts, and a stand-in that plays them by rule."""

from pathlib import Path

from tests.support.lab import seatlab, write_study
from tests.support.standin import schema_of

SCRIPTS = Path(__file__).parents[1] / "projects" / "scripts"


def run(folder, study, out="out", env=None):
    return seatlab("run", write_study(folder, study), "--out", folder / out, cwd=SCRIPTS, env=env)


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def latest(body):
    """What the model has been sent since its last reply."""
    return text_of(body["messages"][-1])


def move(body, *answers):
    """A reply with these answers in order, and blanks after them. Options are found by a part of them."""
    reply = {"reason": "By rule."}
    schemas = {key: it for key, it in schema_of(body)["properties"].items() if key != "reason"}
    for at, (key, schema) in enumerate(schemas.items()):
        answer = answers[at] if at < len(answers) else None
        options = schema.get("anyOf", [schema])[0].get("enum")
        reply[key] = next(it for it in options if answer in it) if options and answer else answer
    return reply

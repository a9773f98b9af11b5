"""The columns that every dataset has, whatever the app and whoever sat in the seats."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # text, integer, number or boolean
    meaning: str


SIDE_TABLES = ("messages", "page_notes", "probabilities")  # Seatlab's own, which not every dataset has
NOT_CHOSEN = ("timeout", "fallback")  # the sources of values that were nobody's decision
_SOURCES = (
    "human, model, repaired (a model's later attempt), blind (a model's, without a picture of the page), "
    "scripted, page (a page's own script in a bot's seat), timeout, fallback or imported "
    "(recorded elsewhere; the manifest says whether timeouts are known)"
)

_KNOWN = {
    name: Column(name, kind, meaning)
    for name, kind, meaning in [
        (
            "session",
            "text",
            "The session's name; in a run, made from the study, its seed, the cell and the replication",
        ),
        ("study", "text", "The study's name"),
        ("config", "text", "The oTree session config"),
        ("cell", "text", "The cell of the design"),
        ("replication", "integer", "Which replication of the cell this session is"),
        (
            "seed",
            "integer",
            "The seed of all the session's draws; the same in every cell for one replication",
        ),
        ("seats", "integer", "Seats in the session"),
        ("complete", "boolean", "1 if every seat has reached the end"),
        ("closed", "text", "If the experimenter closed the session: early, or mistake, where nobody is paid"),
        ("settings", "text", "The session's game settings, as JSON"),
        (
            "versions",
            "text",
            'A digest of each part that makes pages and prompts, as JSON; "A then B" if it changed in play',
        ),
        (
            "changes",
            "text",
            "What had been changed on purpose, since the study began, when the session was made",
        ),
        ("seat", "integer", "The seat's number, in the order of the study's [[seats]] tables"),
        ("participant", "text", "A simulated or recorded participant's id, the same in every condition"),
        (
            "seat_kind",
            "text",
            "human, llm or scripted; in a round, the replacement's if it took part in the decisions",
        ),
        ("model", "text", "The model or strategy that the study named; empty for a person"),
        ("agent", "text", "The seat's agent as the study names it"),
        ("temperature", "number", "Sampling temperature; empty if the provider's default applied"),
        ("top_p", "number", "Nucleus sampling share; empty if the provider's default applied"),
        ("model_seed", "integer", "The seed sent to the provider, if any"),
        ("max_tokens", "integer", "The cap on a reply's tokens, if the study set one"),
        ("reasoning_effort", "text", "The reasoning effort sent to the provider, if any"),
        ("reasoning", "text", "none, brief (a reason after the answer) or step_by_step (before it)"),
        ("steps", "text", "The steps of reasoning that the study prescribed, if any"),
        ("opening", "text", "The turns placed before the game, as JSON"),
        ("memory", "text", "What the model was shown of earlier pages: full, last:N, notes or none"),
        ("reply", "text", "The reply format that the study set; empty if it suited the provider"),
        ("case", "text", "Letter case of the prompt"),
        ("system", "text", "The role in the system message"),
        ("persona", "text", "The persona as the model read it"),
        ("params", "text", "Other parameters sent to the provider, as JSON"),
        ("wording", "text", "The folder of replacement wording"),
        ("seat_settings", "text", "Game settings that apply to this seat alone, as JSON"),
        ("status", "text", "not_started, playing or finished"),
        ("replaced_by", "text", "The agent that took this person's seat over"),
        ("replaced_why", "text", "declined, dropout or absent"),
        (
            "replacement",
            "text",
            "That agent's seat_kind, model and settings, as JSON with these columns' names",
        ),
        ("came", "boolean", "0 if nobody opened this person's seat; empty if unknown"),
        ("disclosure", "text", "What the consent page told about bots: exact, possible or none; else empty"),
        ("timeouts", "integer", "Pages with questions that this seat left to a timeout; empty if unknown"),
        ("fallbacks", "integer", "Pages that the seat's fallback answered"),
        (
            "payment",
            "number",
            "Show-up fee plus earnings so far, unrounded; owed only where seat_kind is human",
        ),
        ("matching_group", "integer", "Seats that can have met; the independent unit within a session"),
        ("round", "integer", "The app's round"),
        ("group", "integer", "The group within this session and round"),
        ("position", "integer", "The seat's place in its group (oTree's id_in_group)"),
        ("role", "text", "The seat's role, if the app has roles"),
        ("group_kind", "text", "human, bot or mixed: who was in the group in this round"),
        (
            "after_fallback",
            "boolean",
            "1 from the first round on in which a fallback moved in the matching group",
        ),
        ("payoff", "number", "The round's result in the app's unit; empty until the round is settled"),
        ("app", "text", "The oTree app"),
        ("page", "text", "The page"),
        ("field", "text", "The app's field"),
        ("value", "text", "The answer as stored; after a timeout, the value that the app went on with"),
        ("source", "text", f"{_SOURCES}; in a round, the least direct among the seat's decisions"),
        ("reason", "text", "The model's stated reason, or why a fallback moved"),
        ("seconds", "number", "Seconds on the page, to the millisecond, without any pacing"),
        ("paced_seconds", "number", "Seconds that a bot was held back on the page, so as not to stand out"),
        (
            "paused_seconds",
            "number",
            "Seconds that bots were paused: in the session, or since the seat's previous decision",
        ),
    ]
}


def _columns(names: str) -> list[Column]:
    return [_KNOWN[name] for name in names.split()]


SESSIONS = _columns(
    "session study config cell replication seed seats complete settings versions changes disclosure "
    "closed paused_seconds"
)
MODEL_SETTINGS = _columns(
    "temperature top_p model_seed max_tokens reasoning_effort reasoning steps memory reply case system "
    "persona opening params"
)
SEATS = [
    *_columns("session seat matching_group cell participant seat_kind model agent"),
    *MODEL_SETTINGS,
    *_columns("wording seat_settings status replaced_by replaced_why timeouts fallbacks payment"),
    *_columns("replacement came"),
]
ROUNDS = _columns(
    "session matching_group round group seat position role cell participant seat_kind model group_kind "
    "source after_fallback"
)
PAYOFF = _KNOWN["payoff"]
DECISIONS = _columns(
    "session seat app round page field value source reason seconds paced_seconds paused_seconds"
)
PROBABILITIES = [
    *_columns("session seat app round page field"),
    Column("attempt", "integer", "Which request for this page gave these probabilities"),
    Column("value", "text", "The option as the form posts it"),
    Column("label", "text", "The option as the model read it"),
    Column("probability", "number", "Among the options, from the model's log-probabilities"),
    Column("unresolved", "number", "What the option may have on top, of mass that could not be assigned"),
    Column("no_option", "number", "The share of the model's own mass that began no option"),
]
# Stata's codes follow this order, so a new level goes last.
LEVELS = {
    _KNOWN["seat_kind"]: ("human", "llm", "scripted"),
    _KNOWN["group_kind"]: ("human", "bot", "mixed"),
    _KNOWN["source"]: (
        "human",
        "model",
        "repaired",
        "scripted",
        "timeout",
        "fallback",
        "imported",
        "page",
        "blind",
    ),
    _KNOWN["status"]: ("not_started", "playing", "finished"),
    _KNOWN["replaced_why"]: ("declined", "dropout", "absent"),
}
DATASET = Column("dataset", "text", "The name of the dataset's folder; `load` adds it")
CALLS = [
    *_columns("session seat app round page"),
    Column("index", "integer", "The page's place in the session"),
    Column("attempt", "integer", "Which attempt at this page the request was"),
    Column("time", "text", "When the request left, in UTC"),
    Column("messages", "text", "Each message's role and id, with its content at the id's first use"),
    Column("images", "text", "By id, each picture that a message shows for the first time, as a data URL"),
    Column("parameters", "text", "What else was sent to the provider, as JSON"),
    Column("outcome", "text", "ok, or the way in which the request or its reply failed"),
    Column("reply", "text", "The raw reply"),
    Column("problem", "text", "Why the request failed or its reply was rejected"),
    Column("served_model", "text", "The model as the provider named it in its reply"),
    Column("input_tokens", "integer", "Tokens sent, cached ones included"),
    Column("cached_tokens", "integer", "Tokens that the provider had cached"),
    Column("output_tokens", "integer", "Tokens generated, hidden reasoning included"),
    Column("reasoning_tokens", "integer", "Tokens of hidden reasoning"),
    Column("cost_usd", "number", "The cost in US dollars; empty if the price or the usage is unknown"),
    Column("counted_usd", "number", "What counted against the budget: the cost, or else its upper bound"),
    Column("latency_seconds", "number", "Seconds until the reply"),
    Column("cache_write_tokens", "integer", "Tokens that the provider wrote to its cache"),
    Column("hidden_reasoning", "text", "Thinking that the provider sent beside the reply"),
    Column("system_fingerprint", "text", "The provider's name for the configuration that answered"),
    Column("service_tier", "text", "The tier in which the provider served the request"),
    Column("logprobs", "text", "Each token's log-probability and alternatives, if asked for, as JSON"),
    Column("probabilities", "text", "The probability of each option, if asked for, as JSON"),
    Column("server_defaults", "text", "A self-hosted server's own sampling values that applied, as JSON"),
    Column("rest_of_response", "text", "Whatever else the response held, as JSON"),
    Column("superseded", "boolean", "1 if the session began again after this call, and did not use it"),
]


def codebook_rows(table: str, own: Iterable[Column]) -> list[dict[str, str]]:
    return [{"table": table, "column": each.name, "type": each.type, "meaning": each.meaning} for each in own]


def type_of(values: Iterable[Any]) -> str:
    """The narrowest type that holds all of a factor's levels."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return "boolean"
    return "integer" if kinds == {int} else "number" if kinds and kinds <= {int, float} else "text"

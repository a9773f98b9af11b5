"""What a reader must know before any finding."""

from collections.abc import Iterator

from data_export.analysis import general, plan, rounds, seats
from data_export.dataset.pooling import Data
from data_export.exhibits import words

_STAND_IN = "not-a-model"  # Seatlab's test server is served under such a name
_KINDS = {"human": ("person", "people"), "llm": ("model seat", ""), "scripted": ("scripted seat", "")}


def facts(data: Data) -> list[str]:
    present = seats.sitters(data).query("came and not late")
    kinds, handed_over = present["seat_kind"].value_counts(), seats.dropped_out(data).sum()
    exported = max(manifest["exported"] for manifest in data.manifests.values())
    return [
        words.count(len(data.seats[seats.SESSION].drop_duplicates()), "session"),
        *(words.count(kinds[kind], *nouns) for kind, nouns in _KINDS.items() if kind in kinds),
        *([f"{words.count(handed_over, 'hand-over')} in mid-game"] if handed_over else []),
        words.count(len(data.decisions), "answer"),
        f"exported {exported[:10]}",
    ]


def notices(data: Data) -> Iterator[str]:
    served = data.light_calls["served_model"].dropna().unique()
    if fakes := [name for name in served if _STAND_IN in name]:
        names = words.listed(fakes)
        yield f"Replies came from {names}, a test server. They say nothing about any language model."
    if blind := data.decisions["source"].isin(["blind"]).sum():
        yield f"Models gave {words.count(blind, 'answer')} on pages with a picture that they did not see."
    if unfinished := (~data.seats["status"].isin(["finished", "not_started"])).sum():
        yield (
            f"{unfinished:,} of {words.count(len(data.seats), 'seat')} had not finished when the data were "
            "exported. Their decisions so far are included."
        )
    if waiting := data.seats["status"].isin(["not_started"]).sum():
        yield f"{waiting:,} of {words.count(len(data.seats), 'seat')} had not begun."
    for name, manifest in data.manifests.items():
        where = f"In {name}: " if len(data.manifests) > 1 else ""
        yield from (where + sentence for key in ("lacks", "imbalances") for sentence in manifest.get(key, ()))
    yield from changes(data)
    yield from unused(data)


def changes(data: Data) -> Iterator[str]:
    sessions = data.sessions.reindex(columns=["changes", "versions"]).astype("string")
    total = words.count(len(sessions), "session")
    for change, count in sessions["changes"].value_counts(sort=False).items():
        yield f"{count:,} of {total} began after the study was changed: {str(change).rstrip('.')}."
    if count := sessions["versions"].str.contains(" then ").sum():
        yield f"In {count:,} of {total}, code or wording changed during play."


def unused(data: Data) -> Iterator[str]:
    """The parts of [analysis] that fit no table of these data."""
    declared = plan.of(data)
    placed = {name for own in general.outcomes(data).values() for name in own}
    known = [rounds.known_names(data, app) for app in rounds.apps(data)]
    texts = [text for name, text in declared.outcomes.items() if name not in placed]
    texts += [
        text for text in declared.exclude if not any(set(rounds.names_in(text)) <= own for own in known)
    ]
    names = {*plan.ALWAYS_THERE, *data.sessions, *(name for own in known for name in own)}
    texts += [name for name in [*declared.given.values(), *declared.contrasts] if name not in names]
    return (f"“{text}” in [analysis] is not used: no table of these data has its columns." for text in texts)

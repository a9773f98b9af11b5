"""Who shared a group with a person, from the rounds that they really played."""

from collections import Counter, defaultdict

from otree.models import Participant

from seatlab.bridge.embed.host import Host
from seatlab.bridge.embed.telling import has_groups, texts
from seatlab.kit.contract import SeatKind
from seatlab.kit.disclosure import head_count
from seatlab.storage import snapshot
from seatlab.storage.stored import StoredSeat, StoredSession


def played_with(host: Host, session: StoredSession, seat: StoredSeat) -> str:
    """Empty if they were never in a group with anybody."""
    seats = {each.id: each for each in snapshot.seats_of(host.connection, session.id)}
    counts: Counter[SeatKind] = Counter()
    left = 0
    for other_id, pages in _pages_together(host, seat).items():
        other = seats[other_id]
        replaced = other.replaced_index
        if replaced is not None and replaced <= min(pages):
            counts[session.replacement.kind] += 1
        else:
            counts[other.spec.kind] += 1
            left += replaced is not None and replaced <= max(pages)
    if not counts:
        return ""
    t = texts(session.language)
    sentences = [t("truth.seats", seats=head_count(t, counts))]
    if left:
        sentences.append(
            t(f"truth.left.{'llm' if session.replacement.kind == 'llm' else 'scripted'}", count=left)
        )
    return " ".join(sentence.striptags() for sentence in sentences)


def _pages_together(host: Host, seat: StoredSeat) -> dict[int, list[int]]:
    """By the other's seat id: the indices of this seat's pages in the rounds that they shared."""
    who = Participant.objects_get(id=seat.id)
    together: dict[int, list[int]] = defaultdict(list)
    rounds = defaultdict(list)
    for visit in snapshot.visits_of(host.connection, seat.session_id):
        if visit.seat_id == seat.id and has_groups(visit.app):
            rounds[visit.app, visit.round].append(visit.page_index)
    for (app, number), pages in rounds.items():
        for other in who.get_player(app, number).get_others_in_group():
            together[other.participant_id] += pages
    return together

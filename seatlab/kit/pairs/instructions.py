"""The parts of the instructions that every two-player game has."""

from functools import lru_cache

from ..markup import Markup, join, section
from .framing import View
from .settings import MAX_ROUNDS, STORIES


@lru_cache(maxsize=1024)
def parts(view: View, possible_partners: int) -> dict[str, Markup]:
    """Variables for a game's rules.html."""
    t, settings, _ = view
    story = (
        t(f"story.{settings.story}")
        if settings.story in STORIES
        else Markup("<p>{}</p>").format(settings.story)
    )
    goals = join(*map(t, settings.goals()))
    overview = join(
        t("kit.pairs.imagined") if settings.partner == "imagined" else "",
        story,
        t("kit.pairs.person") if settings.partner_is_person else "",
        t(f"kit.pairs.pronoun.{settings.pronoun}"),
        _length(view),
        _partners(view, possible_partners),
        t("kit.pairs.messages.allowed", length=settings.message_length) if settings.messages else "",
        t("kit.chat.allowed", seconds=settings.chat_seconds) if settings.chat_seconds else "",
        t("kit.timeouts") if settings.timeout_seconds else "",
    )
    return {
        "overview": section(t("kit.pairs.heading.overview"), overview),
        "goals": section(t("kit.pairs.heading.goals"), goals) if goals else Markup(),
        "payment": _payment(view),
        "names_may_differ": t("kit.pairs.own_names")
        if settings.seated and not settings.can_talk
        else Markup(),
    }


def _length(view: View) -> Markup:
    t, settings, _ = view
    scope = "matches" if settings.matches > 1 else "single"
    kind = {0: "random", 1: "once"}.get(settings.rounds, "fixed")
    text = t(
        f"kit.pairs.length.{scope}.{kind}",
        matches=settings.matches,
        rounds=settings.longest_match,
        percent=t.number(settings.continuation_probability * 100),
    )
    capped = settings.longest_match * settings.matches > MAX_ROUNDS
    return join(text, t("kit.pairs.length.cap", rounds=MAX_ROUNDS) if capped else "")


def _partners(view: View, possible: int) -> Markup:
    t, settings, _ = view
    if settings.most_rounds == 1:
        return Markup()
    if possible == 1:
        return t("kit.pairs.partners.same")
    if settings.matching == "stranger":
        return t("kit.pairs.partners.stranger")
    return t("kit.pairs.partners.never_again" if settings.matches <= possible else "kit.pairs.partners.again")


def _payment(view: View) -> Markup:
    t, settings, _ = view
    fee = t.money(settings.participation_fee)
    if not settings.pays:
        text = t("kit.pairs.payment.fee_only", fee=fee) if settings.participation_fee else ""
    else:
        counted = "once" if settings.most_rounds == 1 else settings.paid_matches
        text = t(f"kit.pairs.payment.{counted}", fee=fee)
        if settings.unit == "points":
            text += t("kit.pairs.point_value", value=t.money(settings.point_value))
    return section(t("kit.pairs.heading.payment"), text) if text else Markup()

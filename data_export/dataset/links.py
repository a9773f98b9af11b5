"""Who is linked to whom, directly or through others."""

from collections.abc import Hashable, Iterable


def components(members: Iterable[int], links: Iterable[tuple[Hashable, int]]) -> dict[int, int]:
    """Each member's circle, numbered from 0 by lowest member. A link is a shared thing and a member."""
    circles = {member: {member} for member in members}
    first_member: dict[Hashable, int] = {}
    for shared, member in links:
        smaller, larger = sorted((circles[member], circles[first_member.setdefault(shared, member)]), key=len)
        if smaller is not larger:
            larger |= smaller
            circles.update(dict.fromkeys(smaller, larger))
    numbers: dict[int, int] = {}
    return {member: numbers.setdefault(id(circles[member]), len(numbers)) for member in sorted(circles)}

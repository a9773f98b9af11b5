"""oTree sets a role only in `set_players`, which commits, and gives a position one role in all rounds."""

from otree.api import BasePlayer
from otree.common import get_constants
from otree.constants import get_role, get_roles


def set_role(player: BasePlayer, role: str | None = None) -> None:
    """By default, the role that the app's constants give to the player's position."""
    if role is None:
        role = get_role(get_roles(get_constants(player.get_folder_name())), player.id_in_group)
    player._role = role

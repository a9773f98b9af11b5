"""The trust game (Berg, Dickhaut and McCabe 1995), with an endowment for the sender alone."""


def payoffs(endowment: int, multiplier: int, sent: int, returned: int) -> tuple[int, int]:
    """The sender's and the receiver's."""
    return endowment - sent + returned, multiplier * sent - returned

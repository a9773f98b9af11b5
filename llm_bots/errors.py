"""What can go wrong for a bot. Every message is a plain sentence that is safe to show and to store."""


class BotError(Exception):
    """The base of all errors here."""


class CannotAnswer(BotError):
    """The agent found no valid answer to this page. It may well answer the next one."""


class CannotContinue(BotError):
    """Asking again is useless until somebody acts: a key, a bill, the budget, an outage, a parameter."""


class UnplayablePage(BotError):
    """No bot can play the page as a person would."""


class NeedsBrowser(UnplayablePage):
    """The page's HTML does not say all that it shows or does."""


class Overtaken(BotError):
    """The seat had been moved past the page, so the server ignored what was posted."""

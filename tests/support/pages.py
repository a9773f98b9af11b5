"""Pages in oTree's layout, for markup and faults that a real server does not give on demand."""

from llm_bots.transport import ServedPage

NEXT = "<button>Next</button>"


def page(content, *, index=1, seconds=None, error=None, after=""):
    alert = f'<div class="otree-form-errors">{error}</div>' if error else ""
    timer = "" if seconds is None else f"<script>var remainingTimeoutSeconds = {seconds};</script>"
    html = (
        f'<!DOCTYPE html><body>{alert}<form id="form" method="post">{content}</form>'
        f'<script id="websocket-redirect"></script>{timer}{after}'
    )
    headers = {} if error is None else {"otree-redisplay-with-errors": "1"}
    return ServedPage(f"/p/c0de/game/Choice/{index}", html, headers)

"""Each probe returns whether the server is sound. It must fail on stock oTree and pass on Seatlab."""

import http.client
import threading
import time
from contextlib import suppress

import pytest

from llm_bots.pages import mechanics
from tests.support.either_server import either_server
from tests.support.lab import Client, wait_until

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module", params=["stock", "seatlab"])
def server(request, tmp_path_factory):
    with either_server(request.param, tmp_path_factory.mktemp("faults")) as running:
        running.kind = request.param
        yield running


def post(link, **form):
    client = Client(link)
    return client.request(client.request().path, form)


def stored(server, **form):
    session = server.create_session("risky", 2)
    page = post(session.links[0], **form)
    return page, server.rows(session, "risky")[0]


def an_export_during_play_changes_nothing(server):
    session = server.create_session("risky", 2)
    client = Client(session.links[0])
    ask = client.request()
    export = threading.Thread(target=server.fetch, args=["/api/export_app_custom?app=risky"])
    export.start()
    try:
        wait_until((server.folder / "export-began").exists)
        client.request(ask.path, {})  # returns while the export is still running
    finally:
        (server.folder / "export-may-end").touch()
        export.join()
    return "Said: hello" in client.request().html


def a_hook_that_fails_halfway_pays_nothing(server):
    session = server.create_session("risky", 2)
    with suppress(OSError, http.client.HTTPException):
        post(session.links[0], explode="True")
    post(session.links[0], explode="False")
    return float(server.rows(session, "risky")[0]["player.payoff"]) == 1


def a_list_in_vars_keeps_what_is_added_after_a_query(server):
    return "Counted: [2]" in stored(server)[0].html


def no_is_not_stored_as_true(server):
    return stored(server, agree="no")[1]["player.agree"] == "0"


def nonsense_is_not_stored_as_true(server):
    return stored(server, agree="maybe")[1]["player.agree"] == ""


def an_unticked_box_is_not_stored_as_true(server):
    return all(stored(server, ticked=word)[1]["player.ticked"] == "0" for word in ("False", "0"))


def money_is_not_rounded_silently(server):
    page, row = stored(server, amount="0.125")
    return mechanics.was_refused(page) and row["player.amount"] == ""


def csv_keeps_line_breaks(server):
    return stored(server, message="one\ntwo")[1]["player.message"] == "one\ntwo"


def csv_holds_no_live_formula(server):
    return stored(server, message="=1+1")[1]["player.message"] == "'=1+1"


def typed_markup_stays_text(server):
    page = stored(server, message=SCRIPT)[0]
    intact = "<b>They wrote:</b>" in page.html and mechanics.js_vars(page)["message"] == SCRIPT
    return SCRIPT not in page.html and intact


def a_label_stays_text(server):
    session = server.create_session("risky", 2)
    Client(server.url).request(f"{session.links[0]}?participant_label={SCRIPT}")
    payments = server.admin().request(f"/SessionPayments/{session.code}").html
    assert "alert(1)" in payments
    return SCRIPT not in payments


def a_label_opens_its_seat_in_one_browser_only(server):
    link = server.create_session("risky", 2).join_url + "?participant_label=PC1"
    owner = Client(link)
    seat = owner.request().path
    assert owner.request().path == seat
    return Client(link).request().path != seat


def pages_show_no_private_variables(server):
    return "private-value-of-another" not in Client(server.create_session("risky", 2).links[0]).request().html


def strangers_get_no_admin_page_or_data(server):
    session = server.create_session("risky", 2)
    code = session.links[0].rpartition("/")[2]
    paths = [
        "/ExportWide",
        "/api/export_wide",
        "/api/sessions",
        f"/SessionPayments/{session.code}",
        "/sessions",
    ]
    pages = [Client(server.url).request(path).html for path in paths]
    return not any(code in page or session.code in page for page in pages)


def an_empty_password_does_not_log_in(server):
    client = Client(server.url)
    token = client.request("/login").html.partition('name="csrftoken" value="')[2].partition('"')[0]
    return (
        client.request("/login", {"username": "admin", "password": "", "csrftoken": token}).path == "/login"
    )


def a_late_answer_is_a_timeout(server):
    session = server.create_session("clock", 2, seconds=1)
    client = Client(session.links[0])
    page = client.request()
    time.sleep(2.3)
    client.request(page.path, {"bid": 7})
    return server.rows(session, "clock")[0]["player.timed_out"] == "1"


def an_early_countdown_submits_nothing(server):
    session = server.create_session("clock", 2, seconds=600)
    post(session.links[0], bid=7, timeout_happened=1)
    return server.rows(session, "clock")[0]["player.bid"] == ""


def page_times_survive_a_kill(server):
    session = server.create_session("risky", 2)
    for link in session.links:
        post(link)
    server.stop()
    server.start()
    rows = server.fetch("/api/export_page_times").splitlines()
    return sum(row.startswith(session.code) and ",Ask," in row for row in rows) == 2


def an_outage_stops_the_clock(server):
    session = server.create_session("clock", 2, seconds=600)
    client = Client(session.links[0])
    client.request()
    began = time.monotonic()
    server.stop()
    time.sleep(1)
    server.start()
    return mechanics.seconds_left(client.request()) > 600 - (time.monotonic() - began) + 1


PROBES = [
    an_export_during_play_changes_nothing,
    a_hook_that_fails_halfway_pays_nothing,
    a_list_in_vars_keeps_what_is_added_after_a_query,
    no_is_not_stored_as_true,
    nonsense_is_not_stored_as_true,
    an_unticked_box_is_not_stored_as_true,
    money_is_not_rounded_silently,
    csv_keeps_line_breaks,
    csv_holds_no_live_formula,
    typed_markup_stays_text,
    a_label_stays_text,
    a_label_opens_its_seat_in_one_browser_only,
    pages_show_no_private_variables,
    strangers_get_no_admin_page_or_data,
    an_empty_password_does_not_log_in,
    a_late_answer_is_a_timeout,
    an_early_countdown_submits_nothing,
    page_times_survive_a_kill,
    an_outage_stops_the_clock,
]


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe.__name__)
def test_only_seatlab_is_sound(server, probe):
    assert probe(server) == (server.kind == "seatlab")


def test_rows_kept_in_memory_read_as_freshly_loaded_ones(server):
    page = stored(server)[0]
    assert "Said: hello. Bonus: €2.00. Others: [0]. Note: €3.00." in page.html

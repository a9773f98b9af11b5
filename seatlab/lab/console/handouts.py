"""What leaves the console: the dataset, the report, the payment file, QR codes, seat cards and receipts."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import segno
import sqlalchemy as sa

from data_export.dataset.writer import pack
from data_export.errors import SeatlabError
from seatlab.lab.desk import is_payable
from seatlab.lab.lab import Lab
from seatlab.lab.notices import money, seat_tag, texts
from seatlab.lab.templating import render
from seatlab.storage import snapshot, store
from seatlab.storage.payments import payments_in, write_payments
from seatlab.storage.stored import StoredSeat, StoredSession

WEB = Path(__file__).parent / "web"


def dataset_zip(lab: Lab) -> bytes:
    lab.export()
    with tempfile.TemporaryDirectory() as scratch:
        pack(lab.folder.path, target := Path(scratch, "dataset.zip"))
        return target.read_bytes()


def report_file(lab: Lab, name: str) -> Path:
    """Asking for the page itself makes the report afresh, in a process that cannot slow the server."""
    folder = lab.folder
    if name == "index.html":
        lab.export()
        command = [
            sys.executable,
            "-P",
            "-m",
            "seatlab",
            "report",
            str(folder.path),
            "--out",
            str(folder.report),
        ]
        env = os.environ | {"PYTHONIOENCODING": "utf-8"}
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise SeatlabError(f"There is no report yet. {done.stderr.strip().splitlines()[-1]}")
    path = (folder.report / name).resolve()
    if not path.is_relative_to(folder.report) or not path.is_file():
        raise SeatlabError("The report has no such file.")
    return path


def payments_csv(lab: Lab) -> bytes:
    """Straight from the database, so it is quick and comes even while Excel holds the folder's own copy."""
    with store.snapshot(lab.host.engine) as connection:
        payments = payments_in(connection, lab.host.folder_id)
    if not payments:
        raise SeatlabError("No session has a seat for a person, so there is nobody to pay.")
    with tempfile.TemporaryDirectory() as scratch:
        write_payments(target := Path(scratch, "payments.csv"), payments)
        return target.read_bytes()


def qr_code(url: str) -> str:
    """An SVG image, as a data URI."""
    return str(segno.make_qr(url, error="m").svg_data_uri(omitsize=True, light="#fff"))


def seat_qr_code(lab: Lab, seat_id: int) -> str:
    with store.snapshot(lab.host.engine) as connection:
        code = connection.execute(sa.select([store.seats.c.code]).where(store.seats.c.id == seat_id)).scalar()
        seat = snapshot.seat_with_code(connection, lab.host.folder_id, code)
    if not seat or seat.kind != "human":
        raise SeatlabError("No person has that seat.")
    return qr_code(lab.link(seat))


def sheet(lab: Lab, session_id: int) -> str:
    """A card to cut out for each seat that is still for a person."""
    session, seats = _session(lab, session_id)
    links = [(seat, f"{lab.address}/card/{seat.code}") for seat in seats if not seat.is_bot]
    if not links:
        raise SeatlabError("That session has no seat for a person.")
    cards = [
        {"tag": seat_tag(session, seat), "label": seat.label or "", "url": url, "qr": qr_code(url)}
        for seat, url in links
    ]
    return render("console/web/sheet.html", session=session.name, cards=cards)


def receipts(lab: Lab, session_id: int) -> str:
    """One to sign for each person who has come and is done."""
    session, seats = _session(lab, session_id)
    slips = [
        {"tag": seat_tag(session, seat), "label": seat.label or "", "amount": money(session, seat)}
        for seat in seats
        if is_payable(lab, session, seat)
    ]
    if not slips:
        raise SeatlabError("Nobody in that session can be paid yet.")
    text = texts("receipt", session.language)
    return render("console/web/sheet.html", session=session.name, receipts=slips, text=text)


def _session(lab: Lab, session_id: int) -> tuple[StoredSession, list[StoredSeat]]:
    with store.snapshot(lab.host.engine) as connection:
        for session in list(snapshot.sessions_in(connection, lab.host.folder_id, snapshot.ATTENDED)):
            if session.id == session_id:
                return session, snapshot.seats_of(connection, session_id)
    raise SeatlabError("That session has no seat for a person.")

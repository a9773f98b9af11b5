"""What leaves the console: the dataset, the report, the payment file, QR codes and the sheet of links."""

import os
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path
from string import Template

import segno
import sqlalchemy as sa

from data_export.dataset.writer import pack
from data_export.dataset.writing import write_private_csv
from data_export.errors import SeatlabError
from seatlab.lab.lab import Lab
from seatlab.storage import snapshot, store
from seatlab.storage.export import payment_rows

WEB = Path(__file__).parent / "web"

_CARD = Template(
    '<article class="ticket"><img class="qr" src="$qr" alt="The link as a QR code">'
    '<div><h2>Seat $number</h2><p>$label</p><p class="url">$url</p></div></article>'
)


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
        rows = payment_rows(connection, lab.host.folder_id)
    if not rows:
        raise SeatlabError("No session has a seat for a person, so there is nobody to pay.")
    with tempfile.TemporaryDirectory() as scratch:
        write_private_csv(target := Path(scratch, "payments.csv"), list(rows[0]), rows)
        return target.read_bytes()


def qr_code(url: str) -> str:
    """An SVG image, as a data URI."""
    return str(segno.make_qr(url, error="m").svg_data_uri(omitsize=True, light="#fff"))


def seat_qr_code(lab: Lab, seat_id: int) -> str:
    with store.snapshot(lab.host.engine) as connection:
        code = connection.execute(sa.select([store.seats.c.code]).where(store.seats.c.id == seat_id)).scalar()
        seat = snapshot.seat_with_code(connection, lab.host.folder_id, code)
    if not seat or seat.is_bot:
        raise SeatlabError("No person has that seat.")
    return qr_code(lab.link(seat))


def sheet(lab: Lab, session_id: int) -> str:
    """A card to cut out for each seat that a person still holds."""
    with store.snapshot(lab.host.engine) as connection:
        names = {session.id: session.name for session in snapshot.sessions_in(connection, lab.host.folder_id)}
        seats = snapshot.seats_of(connection, session_id) if session_id in names else []
    people = [seat for seat in seats if not seat.is_bot]
    if not people:
        raise SeatlabError("That session has no seat for a person.")
    # The session's name stays off the cards, since it can give the treatment away.
    cards = (
        _CARD.substitute(
            qr=escape(qr_code(lab.link(seat))),
            number=seat.number,
            label=escape(seat.label or ""),
            url=escape(lab.link(seat)),
        )
        for seat in people
    )
    page = Template((WEB / "sheet.html").read_text("utf-8"))
    return page.substitute(session=escape(names[session_id]), cards="\n".join(cards))

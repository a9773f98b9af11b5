"""An imported payment is the one that oTree showed, or the import says why there is none."""

from decimal import Decimal

import pytest

from data_export.errors import SeatlabError
from data_export.numbers import readings, without_currency
from seatlab.bridge.startup import load_project
from seatlab.importing import import_files
from tests.data_export.samples import read_rows, write_rows
from tests.seatlab.kit.test_payment import RATE, STOCK, config, earn, project
from tests.support.lab import seatlab, table
from tests.support.stock_otree import stock_otree

FEE_COLUMN, RATE_COLUMN = "session.config.participation_fee", f"session.config.{RATE}"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A project with the wide export of one seat, which earned 33 points at 0.05."""
    folder = project(tmp_path_factory.mktemp("paid"), STOCK, config("mine", ["earn"], **{RATE: 0.05}))
    with stock_otree(folder, OTREE_PRODUCTION="1") as server:
        assert "you get $6.65" in earn(server.create_session("mine", 1).links[0])[1][1]
        (folder / "wide.csv").write_text(server.fetch("/api/export_wide"), "utf-8", newline="")
    return folder


def imported(played, folder, changes):
    rows = [row | changes for row in read_rows(played / "wide.csv")]
    result = import_files(write_rows(folder / "wide.csv", rows), out=folder / "out")
    return table(result.folder, "seats")[0]["payment"], result.describe()


def test_every_amount_that_otree_can_write_is_read(monkeypatch):
    load_project()
    from otree import currency, i18n, settings

    languages = "en zh de de-AT es nl nl-BE pt ar cs da fi fr he hu it ja ko ms nb pl ru sv th tr hi id"
    for language in languages.split():
        monkeypatch.setattr(settings, "DECIMAL_SEPARATOR", settings.get_decimal_separator(language[:2]))
        for code in [*i18n.CURRENCY_SYMBOLS, "NZD"]:
            for amount, places in [("5", 1), ("-1234.5", 2), ("500", 0)]:
                text = currency.format_currency(Decimal(amount), language[:2], language[3:], code, places)
                assert set(readings(without_currency(text)).values()) == {Decimal(amount)}, text


@pytest.mark.parametrize("fee", ["$5.0", "5,00\xa0€", "kr 5,00", "5円", "5"])
def test_a_fee_with_its_currency_is_added(played, tmp_path, fee):
    payment, said = imported(played, tmp_path, {FEE_COLUMN: fee, RATE_COLUMN: "1.0"})
    assert (payment, "no payment" in said) == ("38", False)


@pytest.mark.parametrize("fee", ["five", "$.50", "(5.00)", "5%", "$1,000"])
def test_a_fee_that_cannot_be_read_stops_the_import(played, tmp_path, fee):
    with pytest.raises(SeatlabError, match=r"line 2: session\.config\.participation_fee"):
        imported(played, tmp_path, {FEE_COLUMN: fee})


@pytest.mark.parametrize(
    ("changes", "reason"), [({}, "whether payoffs are points"), ({FEE_COLUMN: ""}, "lacks their fee")]
)
def test_a_missing_payment_is_explained(played, tmp_path, changes, reason):
    payment, said = imported(played, tmp_path, changes)
    assert payment == ""
    assert "1 seat(s) have no payment" in said
    assert reason in said


@pytest.mark.parametrize(("points", "owed"), [(True, "6.65"), (False, "38")])
def test_the_projects_settings_say_whether_the_rate_applies(played, tmp_path, points, owed):
    project(tmp_path, STOCK, f"USE_POINTS = {points}", config("mine", ["earn"]))
    assert seatlab("import", played / "wide.csv", "--out", "out", cwd=tmp_path).returncode == 0
    assert table(tmp_path / "out", "seats")[0]["payment"] == owed

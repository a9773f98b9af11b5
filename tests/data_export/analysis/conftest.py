import pytest

from seatlab.importing import import_files
from tests.support.needs import reference_data


@pytest.fixture(scope="session")
def lab_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysis") / "lab"
    import_files(reference_data("flipvote/lab_2021.csv"), out=folder)
    return folder

"""The dataset as Parquet, Excel and Stata files, beside its CSV tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from data_export.dataset.columns import Column, codebook_rows
from data_export.dataset.stored import LIGHT_CALLS, Stored, light_calls, typed_frame
from data_export.dataset.writer import CODEBOOK, locked, record_copies
from data_export.dataset.writing import whole_path
from data_export.errors import SeatlabError, suggest
from data_export.formats.excel import write_workbook
from data_export.formats.stata import write_stata

FORMATS = ("parquet", "xlsx", "stata")

Tables = Mapping[str, tuple[pd.DataFrame, list[Column]]]


def write_formats(folder: str | Path, formats: Iterable[str]) -> list[Path]:
    """Writes the dataset in `folder` in each of FORMATS that `formats` names, and gives the new files."""
    path, wanted = Path(folder).resolve(), list(dict.fromkeys(formats))
    for name in wanted:
        if name not in FORMATS:
            raise SeatlabError(f'There is no format "{name}". {suggest(name, FORMATS)}')
    if not path.is_dir():
        raise SeatlabError(f"{path} is not a folder. Name a dataset's folder; unpack a zip first.")
    with locked(path):
        writers = dict(_writers(_tables(Stored(path)), wanted))
        with ExitStack() as files:
            for name, write in writers.items():
                write(files.enter_context(whole_path(path / name)))
            # Before they appear: a file that the manifest does not know would never be marked as outdated.
            record_copies(path, writers)
    return [path / name for name in writers]


def _tables(dataset: Stored) -> Tables:
    tables = {name: (dataset.frame(name), own) for name, own in dataset.columns.items()}
    if len(calls := light_calls(dataset)):
        tables["calls"] = (calls, LIGHT_CALLS)
    rows = [row for name, (_, own) in tables.items() for row in codebook_rows(name, own)]
    return {"codebook": (typed_frame(rows, CODEBOOK), CODEBOOK), **tables}


def _writers(tables: Tables, wanted: list[str]) -> Iterator[tuple[str, Callable[[Path], None]]]:
    if "xlsx" in wanted:
        yield "dataset.xlsx", partial(write_workbook, {name: frame for name, (frame, _) in tables.items()})
    for name, (frame, own) in tables.items():
        if "parquet" in wanted:
            yield f"{name}.parquet", partial(_write_parquet, frame, own)
        if "stata" in wanted:
            yield f"{name}.dta", partial(write_stata, frame, own)


def _write_parquet(frame: pd.DataFrame, own: list[Column], path: Path) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    fields = [table.field(column.name).with_metadata({"description": column.meaning}) for column in own]
    pyarrow.parquet.write_table(table.cast(pa.schema(fields, table.schema.metadata)), path)

"""Warn before a run whose transcripts will outgrow the context of a self-hosted or embedded model."""

import asyncio
import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from llm_bots.providers.backend import TOO_LONG, ServerFacts
from llm_bots.providers.pool import ModelPool
from llm_bots.settings import ModelSettings
from seatlab.bridge.startup import load_project
from seatlab.study.load import Study

_MARGIN = 1.2  # small models' vocabularies need more than a token for four bytes
_MOST_REHEARSED = 3  # cells
_PATIENCE = 120  # seconds
_HOW_TO_RAISE = {"ollama": "OLLAMA_CONTEXT_LENGTH", "llama-server": "its option -c"}


def outgrown(model: ModelSettings, facts: ServerFacts, longest_prompt: int) -> list[str]:
    needed = round(longest_prompt * _MARGIN, -2)
    if not facts.context or needed <= facts.context:
        return []
    way = _HOW_TO_RAISE.get(facts.software or "")
    return [
        f"Transcripts will grow to about {needed:,.0f} tokens, but {model.model} has a context of "
        f"{facts.context:,}, so its seats would stop on the way. {TOO_LONG}"
        + (f" This server takes its context from {way}." if way else "")
    ]


async def context_warnings(study: Study, pool: ModelPool) -> list[str]:
    """For a pool that is prepared. It costs nothing unless a model has told its context."""
    bounded = [
        cell
        for cell in study.cells
        if any(table.seat.model and pool.facts(table.seat.model).context for table in cell.tables)
    ]
    cells = bounded[:: -(-len(bounded) // _MOST_REHEARSED) or 1]
    if not cells:
        return []
    from seatlab.runs.rehearsal import small_session

    longest = await asyncio.to_thread(_rehearse_apart, [small_session(cell, 1) for cell in cells])
    warnings = {
        model.model: warning
        for cell, by_table in zip(cells, longest, strict=False)
        for index, tokens in by_table.items()
        if (model := cell.tables[index].seat.model)
        for warning in outgrown(model, pool.facts(model), tokens)
    }
    return list(warnings.values())


def _rehearse_apart(sessions: object) -> list[dict[int, int]]:
    """In another process: an app's state, such as a cycle of treatments, must be fresh for the run.

    A rehearsal that fails gives no warning. The run itself will say what is wrong.
    """
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(subprocess.SubprocessError):
        file = Path(scratch, "sessions")
        file.write_bytes(pickle.dumps(sessions))
        subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(file)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            check=True,
            timeout=_PATIENCE,
        )
        longest: list[dict[int, int]] = pickle.loads(file.read_bytes())
        return longest
    return []


async def _find_longest_prompts(file: Path) -> None:
    from seatlab.runs.rehearsal import play_through, scratch_host

    sessions = pickle.loads(file.read_bytes())
    with scratch_host() as (host, folder):
        rehearsals = [await play_through(plan, tables, host, folder) for plan, tables in sessions]
    longest = [
        {index: max(usage.longest for usage in usages) for index, usages in rehearsal.by_table.items()}
        for rehearsal in rehearsals
    ]
    file.write_bytes(pickle.dumps(longest))


if __name__ == "__main__":
    load_project()
    asyncio.run(_find_longest_prompts(Path(sys.argv[1])))

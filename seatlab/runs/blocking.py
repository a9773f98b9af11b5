"""Run a coroutine to its end from plain code, in a script or in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from data_export.errors import SeatlabError
from llm_bots.errors import BotError

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """An interrupt cancels the work, lets it clean up, and is then raised. Callers get one kind of error."""
    try:
        return _run(work)
    except BotError as error:
        raise SeatlabError(str(error)) from error


def _run(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        in_notebook = False
    else:
        in_notebook = True
    if not in_notebook:
        return asyncio.run(work)
    tasks: list[asyncio.Task[T]] = []

    async def main() -> T:
        tasks.append(asyncio.create_task(work))
        return await tasks[0]

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, main()).result()
        except KeyboardInterrupt:
            for task in tasks:
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise

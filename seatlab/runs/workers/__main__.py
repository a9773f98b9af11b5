"""A worker's start and end. Its standard input and output are the line to the coordinator."""

import asyncio
import os
import shutil
import signal
import sys
from pathlib import Path

from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from seatlab.bridge.startup import load_project
from seatlab.errors import describe
from seatlab.runs.workers.messages import Failed
from seatlab.runs.workers.wire import Line, Pipes


async def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipes = Pipes(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what an app prints must stay off the line
    scratch = Path(sys.argv[1])

    def leave() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    line = Line(pipes, on_end=leave)
    try:
        setup = await line.receive()
        if setup.project is not None:
            for name, content in setup.project.items():
                (scratch / "project" / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / "project" / name).write_bytes(content)
            os.chdir(scratch / "project" if setup.project else scratch)
        load_project()
        from seatlab.runs.workers.worker import work

        await work(line, setup.folder_id, scratch)
    except Exception as error:
        line.send(Failed(str(error) if isinstance(error, SeatlabError | BotError) else describe(error)))
    await asyncio.Future()  # until the coordinator hangs up


asyncio.run(main())

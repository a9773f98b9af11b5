"""Inside a worker: play the sessions that the coordinator sends, and hand them back."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from data_export.errors import SeatlabError
from llm_bots.agent import Agent
from llm_bots.chat import Reply, ReplyMode, Request
from llm_bots.journal import SeatLog
from llm_bots.model_agent import ModelAgent
from llm_bots.providers.pool import ModelPool
from seatlab.bridge import catalog, fingerprint
from seatlab.bridge.embed import transfer
from seatlab.bridge.embed.host import Host
from seatlab.runs import seat_agents
from seatlab.runs.pilot_sessions import COMMIT_EVERY, PilotSessions
from seatlab.runs.progress import Tally
from seatlab.runs.workers import own_code
from seatlab.runs.workers.messages import Ask, Play, Played, Progress, Reject, Replied
from seatlab.runs.workers.wire import Line
from seatlab.storage import store
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat

_REPORT_EVERY = 0.5


async def work(line: Line, folder_id: str, scratch: Path) -> None:
    """Ends only by raising what stopped the play."""
    folder = Folder(scratch)
    engine = store.connect(scratch / "db.sqlite3", durable=False)
    with Host(engine, folder_id, folder.backups, commit_every=COMMIT_EVERY) as host:
        worker = _Worker(line, host, folder)
        await worker.sessions.run(worker.listen())
        raise worker.sessions.stopped.result()


class _Worker:
    def __init__(self, line: Line, host: Host, folder: Folder) -> None:
        self.line, self._host, self._folder = line, host, folder
        self.replies: dict[tuple[str, int], asyncio.Future[Reply]] = {}
        self._jobs: dict[str, Play] = {}
        self._tally = Tally(sessions=0)
        self._no_models = ModelPool(offline=True)
        self.sessions = PilotSessions(host, folder, self._agent_for, self._tally)

    async def listen(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_reporting())
            while True:
                match await self.line.receive():
                    case Play() as job:
                        tasks.create_task(self._play(job))
                    case Replied(session, seat, reply):
                        self.replies.pop((session, seat)).set_result(reply)

    async def _play(self, job: Play) -> None:
        with self.sessions.stopping_on_error():
            self._take_on(job)
            session = await self.sessions.play(job.plan.name, job.plan, job.place)
            if self.sessions.stopped.done():
                return
            async with self._host.bot_turn():
                rows = transfer.take(self._host, session.id)
            journal = self._folder.journal(job.plan.name)
            self.line.send(Played(job.session, rows, journal.read_bytes()))
            journal.unlink()
            del self._jobs[job.session]

    def _take_on(self, job: Play) -> None:
        own = fingerprint.for_workers(catalog.app_sequence(job.plan.config, job.plan.settings))
        if differing := [name for name, version in job.code_version.items() if own.get(name) != version]:
            raise SeatlabError(
                f"A worker has another version of {' and '.join(differing)}. "
                "Install the same on every machine, and edit no app during a run. "
                "If the app itself writes that file, use --workers 1."
            )
        for agent, source in job.own_code.items():
            own_code.install(agent, source, self._folder.path)
        self._jobs[job.session] = job

    def _agent_for(self, seat: Seat, apps: Sequence[str], seed: str, log: SeatLog) -> Agent:
        if not seat.model:
            return seat_agents.agent_for(self._no_models, seat, apps, seed, log)
        return ModelAgent(seat.model, _RelayedChat(self, self._jobs[log.file_name], log.number))

    async def _keep_reporting(self) -> None:
        while True:
            await asyncio.sleep(_REPORT_EVERY)
            self.line.send(Progress(self._tally.running, self._tally.failures))
            self._tally.failures = 0


class _RelayedChat:
    def __init__(self, worker: _Worker, job: Play, seat: int) -> None:
        self._worker, self._place = worker, (job.session, seat)
        self.preferred_reply: ReplyMode = job.preferred_replies[seat]

    async def complete(self, request: Request) -> Reply:
        """If the model fails, no reply comes: the coordinator stops the run."""
        reply = self._worker.replies[self._place] = asyncio.get_running_loop().create_future()
        self._worker.line.send(Ask(*self._place, request))
        return await reply

    def reject(self, request: Request, problem: str, refusal: bool = False) -> None:
        self._worker.line.send(Reject(*self._place, request, problem, refusal))

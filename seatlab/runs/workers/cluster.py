"""Workers on a Ray cluster. Each actor starts an ordinary worker on its node and passes its messages on."""

import contextlib
import logging
import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_export.errors import SeatlabError
from seatlab.bridge.named_files import files_in
from seatlab.bridge.startup import find_project
from seatlab.runs.workers.wire import WorkerProcess

_FREE_CORE_SECONDS = 120
_KNOCK_SECONDS = 10
_MOST_PROJECT_MB = 200


class Cluster:
    def __init__(self, ray: Any, project: dict[str, bytes]) -> None:
        self._ray, self.project = ray, project
        self.cores = int(ray.cluster_resources().get("CPU", 0))

    def link(self) -> "_ActorLink":
        # One thread waits for the worker's next message while another sends.
        options = {"num_cpus": 1, "max_concurrency": 3, "scheduling_strategy": "SPREAD"}
        return _ActorLink(self._ray, self._ray.remote(**options)(WorkerProcess).remote())


@contextlib.contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """A caller who has connected to Ray already keeps that connection."""
    _knock(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise SeatlabError("--ray needs Ray. Install it with: pip install ray") from None
    project = _files_of(find_project())
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init(address, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError) as error:
                raise SeatlabError(f"Cannot reach a Ray cluster at {address}: {error}") from error
            stack.callback(ray.shutdown)
        yield Cluster(ray, project)


def _knock(address: str) -> None:
    """Ray itself tries a wrong address for many minutes, and ignores Ctrl-C meanwhile."""
    host, _, port = address.rpartition("/")[2].rpartition(":")
    try:
        if host:
            socket.create_connection((host.strip("[]"), int(port)), _KNOCK_SECONDS).close()
    except (OSError, ValueError, OverflowError) as error:
        raise SeatlabError(
            f"No Ray cluster answers at {address} ({error}). Start it, or check --ray."
        ) from None


class _ActorLink:
    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray, self._actor = ray, actor
        self._started = actor.__ray_ready__.remote()

    def send(self, message: bytes) -> None:
        self._call("send", message)

    def receive(self) -> bytes | None:
        return self._call("receive")

    def close(self) -> None:
        self._call("close")
        self._ray.kill(self._actor)

    def _call(self, method: str, *arguments: bytes) -> Any:
        try:
            if self._started:
                self._ray.get(self._started, timeout=_FREE_CORE_SECONDS)
                self._started = None
            return self._ray.get(getattr(self._actor, method).remote(*arguments))
        except self._ray.exceptions.RayError:  # its node is gone, or no core came free
            self._ray.kill(self._actor)
            return None


def _files_of(project: Path | None) -> dict[str, bytes]:
    """An own oTree project, less hidden files, databases, Python environments and runs' folders."""
    paths = files_in(project) if project else []
    if sum(path.stat().st_size for path in paths) > _MOST_PROJECT_MB * 2**20:
        raise SeatlabError(
            f"{project} holds more than {_MOST_PROJECT_MB} MB, which every Ray worker would be sent. "
            "Move data and media that the pages do not need out of it."
        )
    return {Path(os.path.relpath(path, project)).as_posix(): path.read_bytes() for path in paths}

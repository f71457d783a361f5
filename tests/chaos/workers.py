"""askwho's own `serve` in forked processes, which start quickly and can die at a chosen line."""

import multiprocessing
import os
import signal
import sys
import time

import urllib3

from deploy.local_kafka import free_port

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "askwho.models.rankers.her.ranker",
        "askwho.models.topics.topic_model",
        "askwho.services.gateway.api",
        "askwho.services.runtime.kafka.runtime",
        "askwho.services.server.process",
        "alembic.command",
        "psycopg",
    ]
)
BOUNDARIES = ("after the commit", "after publishing", "before the ack", "in a snapshot")


def _plant(fault):
    """Make the process kill, freeze or hang itself the second time that it reaches a place."""
    from askwho.services.runtime.kafka import workers
    from askwho.shared.store import journal, snapshots

    def trap(owner, name, action, before):
        original, calls = getattr(owner, name), []

        def trapped(*arguments):
            calls.append(1)
            if len(calls) == 2 and before:
                action()
            result = original(*arguments)
            if len(calls) == 2 and not before:
                action()
            return result

        setattr(owner, name, trapped)

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def freeze():
        os.kill(os.getpid(), signal.SIGSTOP)

    for worker in workers.WORKERS.values():
        if fault in ("after the commit", "after publishing"):
            trap(worker, "publish", die, before=fault == "after the commit")
        elif fault == "before the ack":
            trap(worker, "step", die, before=False)
    if fault == "in a snapshot":
        trap(snapshots, "put", die, before=False)
    elif fault == "freeze before a write":
        from askwho.services.profiler.service import Profiler

        trap(Profiler, "_annotate", freeze, before=False)
    elif fault == "hang":
        trap(journal, "append", lambda: time.sleep(3600), before=True)


def _serve(arguments, log, fault, file_limit):
    import resource

    from askwho.services.cli.main import main
    from askwho.services.core import checkpoints

    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    checkpoints.QUIET_SECONDS = 1 if fault == "in a snapshot" else 20
    _plant(fault)
    sys.exit(main(["serve", *arguments]))


class Worker:
    def __init__(self, arguments, log, fault=None, file_limit=None):
        self.log, self.port = log, free_port()
        arguments = [*map(str, arguments), "--port", str(self.port)]
        self.process = _FORKS.Process(target=_serve, args=(arguments, str(log), fault, file_limit))
        self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def request(self, method, path, **options):
        """The response, or None if there was none."""
        try:
            url = f"http://127.0.0.1:{self.port}{path}"
            return urllib3.request(method, url, retries=False, timeout=30, **options)
        except urllib3.exceptions.HTTPError:
            return None

    def status(self, path):
        return getattr(self.request("GET", path), "status", None)

    @property
    def ready(self):
        return self.status("/readyz") == 200

    @property
    def frozen(self):
        with open(f"/proc/{self.process.pid}/stat") as stat:  # noqa: PTH123
            return stat.read().rpartition(")")[2].split()[0] == "T"

    def signal(self, number):
        os.kill(self.process.pid, number)

    def exit_status(self, seconds=90):
        self.process.join(seconds)
        return self.process.exitcode

    def kill(self):
        self.process.kill()
        self.process.join()

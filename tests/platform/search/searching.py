"""Real searches, run as a person runs them."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time

import optuna
import psutil
from mlflow import MlflowClient
from optuna.storages.journal import JournalFileBackend, JournalStorage

SMALL = [
    *("--set", "encoder.filters=64", "--set", "training.validations=4"),
    *("--set", "evaluation.episodes=100", "--set", "evaluation.final_episodes=300"),
]


class Tune:
    """`python -m platform.tune --json` in a process group of its own, with its progress in `log`."""

    def __init__(self, folder, *arguments, env=None, prefix=()):
        self.mark = f"{os.getpid()}-{time.monotonic_ns()}"
        self.log_file, self.out_file = (folder.parent / f"{folder.name}-{self.mark}.{end}" for end in ("log", "out"))
        command = [*prefix, sys.executable, "-m", "platform.tune", "--json", *map(str, arguments)]
        env = (env or os.environ) | {"STARTED_BY_TEST": self.mark, "SPT_NOENV": "1"}
        with self.log_file.open("w") as log, self.out_file.open("w") as out:
            self.process = subprocess.Popen(
                command, cwd=folder, env=env, stdout=out, stderr=log, start_new_session=True
            )

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.kill_everything()

    @property
    def log(self):
        return self.log_file.read_text(encoding="utf-8")

    def until(self, pattern):
        def seen():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not ended, self.log
            return found

        return wait_for(seen)

    def result(self):
        assert self.process.wait() == 0, self.log
        return json.loads(self.out_file.read_text())

    def processes(self):
        """Every live process that descends from this one, even if its parent has gone."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("STARTED_BY_TEST") == self.mark:
                    found.append(process)
        return found

    def kill_everything(self):
        self.process.kill()
        while processes := self.processes():
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()


def wait_for(condition):
    """pytest's own time limit ends a wait that hangs."""
    while not (result := condition()):
        time.sleep(0.05)
    return result


def client_of(home):
    uri = f"sqlite:///{home}/mlflow.db"
    return MlflowClient(uri, uri)


def runs_of(client, search):
    """The parent run, and those of the trials in order."""
    runs = client.search_runs([client.get_experiment_by_name("relatune").experiment_id], f"tags.search = '{search}'")
    (parent,) = (run for run in runs if "trial" not in run.data.tags)
    children = sorted(
        (run for run in runs if run.data.tags.get("trial", "").isdigit()), key=lambda run: int(run.data.tags["trial"])
    )
    assert all(run.data.tags["mlflow.parentRunId"] == parent.info.run_id for run in children)
    return parent, children


def study_of(home, search):
    storage = JournalStorage(JournalFileBackend(str(home / "searches" / search / "journal.log")))
    return optuna.load_study(study_name=None, storage=storage)


def json_of(done):
    """The result of a command that ran in this process, where pytest catches Ray's lines too."""
    assert done.stdout, done.stderr
    (line,) = (line for line in done.stdout.splitlines() if line.startswith('{"'))
    return json.loads(line)

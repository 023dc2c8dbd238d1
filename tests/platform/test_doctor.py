"""`relatune doctor` on one machine. tests/platform/search/test_cluster.py has it on a cluster."""

import json
import shutil
import socket
from pathlib import Path

from platform.workflows.doctor import _checks_of
from trainables.launch.machine import survey

ROOT = Path(__file__).resolve().parents[2]


def faults(done):
    return {check["name"]: check["message"] for check in json.loads(done.stdout)["checks"] if not check["ok"]}


def test_a_sound_machine_passes_and_is_left_as_it_was(command, tmp_path):
    done = command("doctor")
    assert done.returncode == 0 and "FAULT" not in done.stdout and f"device of {socket.gethostname()}" in done.stdout
    assert not list(tmp_path.iterdir())


def test_each_fault_is_named(command, tmp_path, monkeypatch):
    shutil.copy(ROOT / "cluster.yaml", tmp_path)
    (tmp_path / "file").touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        done = command("doctor", "--storage", "file/checkpoints", "--json")
    assert done.returncode == 1 and (found := faults(done)).keys() == {"settings", "MLflow", "storage"}
    assert "CHANGE-ME-Bucket" in found["settings"] and "secret" not in done.stdout


def test_a_comment_is_no_setting(command, tmp_path):
    (tmp_path / "lab.yaml").write_text("# Replace each CHANGE-ME value.\nhead_ip: 10.0.0.1  # was CHANGE-ME-Head\n")
    assert faults(command("doctor", "--cluster-file", "lab.yaml", "--json")) == {}
    assert command("doctor", "--cluster-file", "missing.yaml").returncode == 2


def test_a_node_with_another_version_or_its_own_disk_is_a_fault(tmp_path):
    ours = survey(0, None)
    theirs = survey(0, str(tmp_path))._replace(versions=ours.versions | {"torch": "1.0"})
    _, versions, storage = _checks_of("node", theirs, ours, shares=True)
    assert not versions.ok and versions.message.startswith("torch is 1.0 there")
    assert not storage.ok and "does not see" in storage.message

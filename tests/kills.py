"""What a kill would leave of a folder, at every file operation of a writer in turn."""

import os
import shutil
import sys
from pathlib import Path

_OPERATIONS = ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.truncate")
_watchers = []  # an audit hook cannot be removed, so there is one, which is idle while this is empty
sys.addaudithook(lambda event, arguments: _watchers and event in _OPERATIONS and _watchers[0](event, arguments))


def states_during(write, folder, scratch):
    """Copies of `folder` before each operation and after the last. A file being opened to write is cut short."""
    copies = []

    def copy(event="", arguments=()):
        _watchers.clear()
        copies.append(shutil.copytree(folder, scratch / str(len(copies))))
        if event == "open" and arguments[2] & os.O_TRUNC and Path(str(arguments[0])).is_relative_to(folder):
            (copies[-1] / Path(arguments[0]).relative_to(folder)).write_bytes(b"cut")
        _watchers.append(watch)

    def watch(event, arguments):
        if event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
            copy(event, arguments)

    try:
        _watchers.append(watch)
        write()
        copy()
    finally:
        _watchers.clear()
    return copies

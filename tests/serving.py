"""Starts `relatune serve` or `graph ui`, and calls it."""

import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests


class Server:
    def __init__(self, process, url):
        self.process, self.url = process, url

    def get(self, route, **more):
        return requests.get(self.url + route, timeout=120, **more)

    def post(self, route, rows, headers=None, **options):
        return requests.post(self.url + route, json={"rows": rows, **options}, headers=headers, timeout=120)

    def metric(self, name):
        return float(re.search(rf"(?m)^{re.escape(name)} (\S+)", self.get("metrics").text)[1])


@contextmanager
def serving(*arguments, module="serve", **environment):
    command = [sys.executable, "-m", f"platform.{module}", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            said = ""
            while not (found := re.search(r"(?:Serving .* at|Open) (http://\S+)", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            threading.Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
            yield Server(process, found[1])
        finally:
            process.terminate()
            process.wait(60)


@contextmanager
def callers(ask, number=4):
    """Gives the list of their responses, which grows until the block ends."""
    responses, ended = [], threading.Event()

    def keep_asking():
        while not ended.wait(0.01):
            responses.append(ask())

    with ThreadPoolExecutor(number) as threads:
        running = [threads.submit(keep_asking) for _ in range(number)]
        try:
            yield responses
        finally:
            ended.set()
        for one in running:
            one.result()


def eventually(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)

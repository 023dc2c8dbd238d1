"""Drives headless Chromium through its DevTools pipe."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from tests.serving import eventually

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
FLAGS += "--disable-component-update --disable-sync"
_NUMBERS = count(1)


class Tab:
    def __init__(self, process):
        self.process, self.session = process, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")

    def call(self, method, **params):
        message = {"id": next(_NUMBERS), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return self._until("id", message["id"])["result"]

    def _until(self, key, value):
        while True:
            if (message := json.loads(b"".join(iter(self._byte, b"\0")))).get(key) == value:
                return message

    def _byte(self):
        byte = self.process.stdout.read(1)
        assert byte, "Chromium ended"
        return byte

    def resize(self, width, height=700):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, url, width=1000):
        self.resize(width)
        self.call("Page.navigate", url=url)
        self._until("method", "Page.loadEventFired")

    def value(self, script):
        done = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in done, done
        return done["result"].get("value")

    def text(self, selector="body"):
        return self.value(f"document.querySelector({json.dumps(selector)})?.innerText ?? ''")

    def shows(self, words, selector="body", seconds=20):
        """Wait until it does."""
        deadline = time.monotonic() + seconds
        while words not in (text := self.text(selector)):
            assert time.monotonic() < deadline, (words, text[:2000])
            time.sleep(0.05)
        return text

    def _on(self, selector, words, script):
        """Run the script on the first such element whose text starts with the words, once there is one."""
        each = f"[...(document.querySelector('dialog[open]') ?? document).querySelectorAll({json.dumps(selector)})]"
        found = f"{each}.find(one => one.textContent.trim().startsWith({json.dumps(words)}))"
        eventually(lambda: self.value(f"Boolean({found})"), 20)
        return self.value(f"(found => {script})({found})")

    def click(self, words, selector="button, a, summary"):
        self._on(selector, words, "found.click()")

    def enter(self, label, text):
        """Put the text in the field of that label."""
        change = "['input', 'change'].forEach(name => found.control.dispatchEvent(new Event(name, {bubbles: true})))"
        self._on("label", label, f"{{found.control.value = {json.dumps(text)}; {change}}}")

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def fits(self):
        return self.value("document.documentElement.scrollWidth <= innerWidth")


@contextmanager
def tab(profile):
    """Chromium reads commands from descriptor 3 and answers on 4. It can resolve no name but localhost."""
    flags = [*FLAGS.split(), "--remote-debugging-pipe", f"--user-data-dir={profile}"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()

"""Drives headless Chromium over its debugging pipe, which needs no driver and no port."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile

CHROMIUM = shutil.which(os.environ.get("ROCMERGE_CHROMIUM", "chromium"))
DEADLINE = 120
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync "
    "--disable-component-update --disable-dev-shm-usage --remote-debugging-pipe"
)


class Browser:
    """One tab. `events` holds what it has reported since the page was opened."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(prefix="rocmerge-browser-", ignore_cleanup_errors=True)
        flags = [*FLAGS.split(), f"--user-data-dir={self.profile.name}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # It reads descriptor 3 and writes to 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *flags]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0)
        self.unread, self.events, self.sent, self.tab = b"", [], 0, {}
        target = self.send("Target.createTarget", url="about:blank")
        self.tab = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        with self.process:
            self.process.terminate()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], DEADLINE)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(message)
        self.events += [message] * ("method" in message)
        return message

    def send(self, method, **params):
        self.sent += 1
        self.process.stdin.write(
            json.dumps({"id": self.sent, "method": method, "params": params} | self.tab).encode() + b"\0"
        )
        while (message := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in message, message
        return message["result"]

    def reported(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, scheme="light", width=1280):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.reported("Page.loadEventFired") or self.evaluate("location.href") != path.as_uri():
            self.receive()

    def evaluate(self, expression):
        result = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def texts(self, selector):
        """The text of each such element that is shown."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.offsetParent).map(e => e.textContent)")

    def click(self, selector):
        """With the mouse, so the element must be in view and uncovered."""
        element = f"document.querySelector({json.dumps(selector)})"
        box = self.evaluate(
            f"{element}.scrollIntoView({{block: 'center'}}), {element}.getBoundingClientRect().toJSON()"
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.send(
                "Input.dispatchMouseEvent", type=kind, x=box["x"] + 5, y=box["y"] + 5, button="left", clickCount=1
            )

    def screenshot(self, path, height=None):
        size = self.send("Page.getLayoutMetrics")["cssContentSize"]
        clip = size | {"scale": 1, "height": height or size["height"]}
        path.write_bytes(
            base64.b64decode(self.send("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)["data"])
        )

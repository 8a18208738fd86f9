"""Drives headless Chromium over its debugging pipe, and Firefox over WebDriver BiDi. Neither needs a driver."""

import base64
import contextlib
import json
import os
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

CHROMIUM = shutil.which(os.environ.get("ROCMERGE_CHROMIUM", "chromium"))
FIREFOX = shutil.which(os.environ.get("ROCMERGE_FIREFOX", "firefox-esr"))
DEADLINE = 120
HEIGHT = 900
# Each key's code in Chromium, and its character in WebDriver.
KEYS = {
    "Tab": (9, "\ue004"),
    "Enter": (13, "\ue006"),
    "Home": (36, "\ue011"),
    "ArrowRight": (39, "\ue014"),
    "ArrowDown": (40, "\ue015"),
}


class Browser:
    """One tab. `events` holds what it has reported since the page was opened."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(prefix="rocmerge-browser-", ignore_cleanup_errors=True)
        self.events, self.sent, self.tab, self.process = [], 0, {}, None

    def launch(self, command, **pipes):
        home = dict.fromkeys(["HOME", "TMPDIR"], self.profile.name)
        self.process = subprocess.Popen(command, env=os.environ | home, start_new_session=True, bufsize=0, **pipes)

    def close(self):
        if self.process:
            with self.process, contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.profile.cleanup()

    def receive(self):
        message = json.loads(self.read())
        self.events += [message] * ("method" in message)
        return message

    def send(self, method, **params):
        self.sent += 1
        self.write(json.dumps({"id": self.sent, "method": method, "params": params} | self.tab).encode())
        while (message := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in message, message
        return message["result"]

    def reported(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def each(self, selector, expression):
        """The expression's value for each such element `e` that is shown."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")

    def texts(self, selector):
        return [text.strip() for text in self.each(selector, "e.textContent")]

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def place(self, selector, across=0.5, down=None):
        """Scrolls to the first such element, and gives a point in it."""
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        box = self.boxes(selector)[0]
        return round(box["x"] + across * box["width"]), round(box["y"] + (down or box["height"] / 2))

    def click(self, selector, times=1, **where):
        """With the mouse, so the element must be uncovered."""
        self.mouse(self.place(selector, **where), *["down", "up"] * times)

    def drag(self, selector, pixels):
        x, y = self.place(selector)
        self.mouse((x, y), "down", (x + pixels, y), "up")


class Chromium(Browser):
    FLAGS = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync "
        "--disable-component-update --disable-dev-shm-usage --hide-scrollbars --remote-debugging-pipe"
    )

    def start(self):
        flags = [*self.FLAGS.split(), f"--user-data-dir={self.profile.name}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        # It reads descriptor 3 and writes to 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *flags]
        self.launch(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.unread = b""
        target = self.send("Target.createTarget", url="about:blank")
        self.tab = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def read(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], DEADLINE)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return message

    def write(self, message):
        self.process.stdin.write(message + b"\0")

    def open(self, path, width=1280, scheme="light", media="screen", scripts=True):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=HEIGHT, deviceScaleFactor=1, mobile=False)
        self.send(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        self.send("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.reported("Page.loadEventFired") or self.evaluate("location.href") != path.as_uri():
            self.receive()

    def evaluate(self, expression):
        result = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def complaints(self):
        return self.reported("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def requests(self):
        return [each["request"]["url"] for each in self.reported("Network.requestWillBeSent")]

    def mouse(self, *actions):
        """Each action is a point to move to, "down" or "up"."""
        held, clicks = False, 0
        for action in actions:
            kind = {"down": "mousePressed", "up": "mouseReleased"}.get(action, "mouseMoved")
            if kind == "mouseMoved":
                x, y = action
            button = "left" if held or action == "down" else "none"
            held, clicks = action == "down" or (held and action != "up"), clicks + (action == "down")
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button=button, buttons=+held, clickCount=clicks)

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else "" if key in KEYS else key
            code = KEYS[key][0] if key in KEYS else 0
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key, text=text, windowsVirtualKeyCode=code)
            self.send("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def screenshot(self, path, top=0, height=None):
        size = self.send("Page.getLayoutMetrics")["cssContentSize"]
        clip = size | {"scale": 1, "y": top, "height": min(height or size["height"], size["height"] - top)}
        picture = self.send("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)
        path.write_bytes(base64.b64decode(picture["data"]))


class Firefox(Browser):
    PREFERENCES = {  # noqa: RUF012
        "network.dns.disabled": True,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "network.trr.mode": 5,
        "app.normandy.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
        "dom.push.connection.enabled": False,
        "dom.ipc.processPrelaunch.enabled": False,
        "browser.newtab.preload": False,
    }

    def start(self):
        folder = Path(self.profile.name)
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in self.PREFERENCES.items()]
        (folder / "user.js").write_text("".join(lines))
        with (folder / "log").open("wb") as log:
            flags = ["--headless", "--no-remote", "--profile", folder, "--remote-debugging-port=0", "about:blank"]
            self.launch([FIREFOX, *flags], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + DEADLINE
        while not (found := re.search(rb"BiDi listening on ws://127.0.0.1:(\d+)\s", (folder / "log").read_bytes())):
            assert time.monotonic() < deadline and self.process.poll() is None, (folder / "log").read_text()
            time.sleep(0.1)
        self.connect(int(found[1]))
        self.send("session.new", capabilities={})
        # In the first tab, the address bar keeps the focus.
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"], contexts=[self.context])

    def connect(self, port):
        """Opens a WebSocket, for which Python has no library of its own."""
        with socket.create_connection(("127.0.0.1", port), DEADLINE) as connection:
            self.stream = connection.makefile("rwb")
        key = base64.b64encode(os.urandom(16)).decode()
        self.stream.write(
            f"GET /session HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            f"Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n".encode()
        )
        self.stream.flush()
        assert b" 101 " in self.stream.readline()
        while self.stream.readline().strip():
            pass

    def close(self):
        if hasattr(self, "stream"):
            self.stream.close()
        super().close()

    def read(self):
        flags, length = self.stream.read(2)
        if length >= 126:
            length = int.from_bytes(self.stream.read(2 if length == 126 else 8), "big")
        part = self.stream.read(length)
        return part if flags & 0x80 else part + self.read()

    def write(self, message):
        mask = os.urandom(4)
        length = struct.pack("B", 0x80 | len(message)) if len(message) < 126 else struct.pack("!BH", 0xFE, len(message))
        self.stream.write(b"\x81" + length + mask + bytes(byte ^ mask[i % 4] for i, byte in enumerate(message)))
        self.stream.flush()

    def open(self, path, width=1280):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": HEIGHT})
        self.events.clear()
        self.send("browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete")

    def evaluate(self, expression):
        result = self.send(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self.context},
            awaitPromise=False,
        )
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])

    def complaints(self):
        return self.reported("log.entryAdded")

    def requests(self):
        return [each["request"]["url"] for each in self.reported("network.beforeRequestSent")]

    def act(self, kind, actions):
        self.send(
            "input.performActions", context=self.context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def mouse(self, *actions):
        buttons = {"down": {"type": "pointerDown", "button": 0}, "up": {"type": "pointerUp", "button": 0}}
        self.act("pointer", [buttons.get(a) or {"type": "pointerMove", "x": a[0], "y": a[1]} for a in actions])

    def press(self, *keys):
        values = [KEYS[key][1] if key in KEYS else key for key in keys]
        self.act("key", [{"type": kind, "value": value} for value in values for kind in ("keyDown", "keyUp")])

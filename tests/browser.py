"""A headless Chromium, driven through its DevTools pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

from testbed.waiting import wait_until

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--remote-debugging-pipe",
    "--disable-lcd-text",
    "--hide-scrollbars",
]


def find():
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def launched(program):
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    # Chromium reads its commands from descriptor 3 and answers on 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [*shell, program, *FLAGS, *as_root, f"--user-data-dir={profile}"]
        with subprocess.Popen(command, bufsize=0, **pipes) as process:
            try:
                yield Browser(process)
            finally:
                process.terminate()


class Browser:
    """One tab."""

    def __init__(self, process):
        self._process = process
        self._unread = b""
        self._session = {}
        self._events = []
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Log", "Network", "Runtime"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        command = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while "id" not in (message := self._receive()):
            self._events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 60)[0], "the browser hangs"
            more = self._process.stdout.read(2**20)
            assert more, "the browser has exited"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        return json.loads(text)

    def open(self, url, width=1280, height=800, scheme="light"):
        self.send("Page.navigate", url="about:blank")
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **screen)
        self.prefer(scheme)
        self._events.clear()
        self.send("Page.navigate", url=url)

    def prefer(self, scheme):
        wish = {"name": "prefers-color-scheme", "value": scheme}
        self.send("Emulation.setEmulatedMedia", features=[wish])

    def run(self, script):
        reply = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        """Of the elements that can be seen, with white space collapsed."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        texts = self.run(f"{found}.filter(e => e.checkVisibility()).map(e => e.innerText)")
        return [" ".join(text.split()) for text in texts]

    def wait_for(self, selector, text=""):
        is_shown = wait_until(lambda: any(text in each for each in self.texts(selector)), 20)
        assert is_shown, (text, self.texts(selector), self.complaints())

    def point(self, selector, x=5, y=5):
        """Move the mouse to this offset in the element."""
        item = f"document.querySelector({json.dumps(selector)})"
        self.run(f"{item}.scrollIntoView({{block: 'nearest'}})")
        box = self.run(f"{item}.getBoundingClientRect().toJSON()")
        at = {"x": box["x"] + x, "y": box["y"] + y}
        self.send("Input.dispatchMouseEvent", type="mouseMoved", **at)
        return at

    def click(self, selector, x=5, y=5):
        at = self.point(selector, x, y)
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)

    def type(self, selector, text):
        self.click(selector)
        self.send("Input.insertText", text=text)

    def press(self, key):
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key)

    def drag(self, selector, start, end):
        """With the mouse, between two fractions of the element's width."""
        down, up = self._across(selector, start, end)
        for kind, at in (("mousePressed", down), ("mouseMoved", up), ("mouseReleased", up)):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)

    def touch(self, selector, *moves):
        """Each move has every finger's place, as a fraction of the element's width."""
        self.send("Emulation.setTouchEmulationEnabled", enabled=True, maxTouchPoints=5)
        for index, fingers in enumerate([self._across(selector, *each) for each in moves]):
            points = [{"id": finger, **at} for finger, at in enumerate(fingers)]
            kind = "touchMove" if index else "touchStart"
            self.send("Input.dispatchTouchEvent", type=kind, touchPoints=points)
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.send("Emulation.setTouchEmulationEnabled", enabled=False)

    def hover(self, selector, fraction):
        """Move the mouse to this fraction of the element's width."""
        [at] = self._across(selector, fraction)
        self.send("Input.dispatchMouseEvent", type="mouseMoved", **at)

    def tab_to(self, selector):
        """Press Tab until such an element has the focus."""
        for _ in range(50):
            self.send("Input.dispatchKeyEvent", type="keyDown", key="Tab", windowsVirtualKeyCode=9)
            if self.run(f"document.activeElement.matches({json.dumps(selector)})"):
                return
        raise AssertionError(f"Tab does not reach {selector}")

    def _across(self, selector, *fractions):
        item = f"document.querySelector({json.dumps(selector)})"
        self.run(f"{item}.scrollIntoView({{block: 'nearest'}})")
        box = self.run(f"{item}.getBoundingClientRect().toJSON()")
        middle = box["y"] + box["height"] / 2
        return [{"x": box["x"] + each * box["width"], "y": middle} for each in fractions]

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])

    def requests(self):
        return [each["request"]["url"] for each in self._noted("Network.requestWillBeSent")]

    def complaints(self):
        """Exceptions, failed loads and breaches of the page's policy."""
        logged = (each["entry"] for each in self._noted("Log.entryAdded"))
        errors = [entry["text"] for entry in logged if entry["level"] == "error"]
        return errors + self._noted("Runtime.exceptionThrown")

    def _noted(self, method):
        return [event["params"] for event in self._events if event["method"] == method]

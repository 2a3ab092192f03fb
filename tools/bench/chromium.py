"""Drives a headless Chromium by the DevTools protocol, over its pipes: for the tests and the benchmark of `review`."""

import base64
import json
import os
import select
import subprocess
from pathlib import Path
from typing import Any

PATIENCE = 120  # seconds
MODIFIERS = {"Ctrl": 2, "Shift": 8}
KEY_CODES = {"Enter": 13, "Escape": 27, "Delete": 46}
Point = tuple[float, float]

# It can reach nothing but loopback.
FLAGS = """--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --remote-debugging-pipe --no-first-run
    --no-proxy-server --disable-background-networking --disable-component-update --disable-extensions"""
NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Chromium:
    def __init__(self, profile: Path, width: int = 1440, height: int = 900) -> None:
        # The browser takes its pipes as descriptors 3 and 4.
        shell = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        command = [*shell, *FLAGS.split(), NO_OTHER_HOST, f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._unread, self._sent = b"", 0
        self._session: dict[str, str] = {}
        self.events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        """It ends when its pipe does."""
        self._process.communicate(timeout=PATIENCE)

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            ready = select.select([self._process.stdout], [], [], PATIENCE)[0]
            if not (more := ready and os.read(self._process.stdout.fileno(), 1 << 20)):
                raise RuntimeError("Chromium has ended, or does not answer.")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: object) -> Any:
        assert self._process.stdin
        self._sent += 1
        request = {"id": self._sent, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._sent:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def wait_for(self, method: str, **params: object) -> Any:
        """The next such event."""
        while not ((event := self._receive()).get("method") == method and params.items() <= event["params"].items()):
            pass
        return event["params"]

    def open(self, address: str) -> None:
        self.call("Page.navigate", url=address)
        self.until("document.readyState === 'complete'")

    def value(self, expression: str) -> Any:
        result = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in result:
            raise RuntimeError(f"{expression}: {result['result'].get('description')}")
        return result["result"].get("value")

    def until(self, condition: str) -> None:
        self.value(f"(async () => {{ while (!({condition})) await new Promise((go) => setTimeout(go, 5)); }})()")

    def mouse(self, kind: str, at: Point, clicks: int = 1) -> None:
        held = int(kind != "mouseReleased")
        self.call(
            "Input.dispatchMouseEvent", type=kind, x=at[0], y=at[1], button="left", buttons=held, clickCount=clicks
        )

    def click(self, at: Point, times: int = 1) -> None:
        for count in range(1, times + 1):
            self.mouse("mousePressed", at, count)
            self.mouse("mouseReleased", at, count)

    def drag(self, start: Point, end: Point) -> None:
        self.mouse("mousePressed", start)
        self.mouse("mouseMoved", ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2))
        self.mouse("mouseMoved", end)
        self.mouse("mouseReleased", end)

    def press(self, name: str) -> None:
        """Such as "m", "Enter" or "Shift+ArrowLeft"."""
        *held, key = name.split("+") if len(name) > 1 else [name]
        keys = {"key": key, "modifiers": sum(map(MODIFIERS.__getitem__, held))}
        for kind in ("rawKeyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, windowsVirtualKeyCode=KEY_CODES.get(key, 0), **keys)

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

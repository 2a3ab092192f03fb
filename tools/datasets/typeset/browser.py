"""One headless Chromium, driven through the DevTools protocol on a pipe."""

import base64
import json
import subprocess
import tempfile
from typing import Any

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--no-first-run",
    "--disable-extensions",
    "--font-render-hinting=none",
    "--disable-dev-shm-usage",
    # It shows only pages written here, from escaped text, and needs no network. Its sandbox does not start as root.
    "--no-sandbox",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    def __init__(self) -> None:
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads from descriptor 3 and writes to 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *FLAGS]
        command += [f"--user-data-dir={self._profile.name}", "about:blank"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._unread = b""
        self._session: dict[str, str] = {}
        self._calls = 0
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=target, flatten=True)

    def _receive(self) -> Any:
        assert self._process.stdout
        chunks = [self._unread]
        while b"\0" not in chunks[-1]:
            chunks.append(self._process.stdout.read(1 << 20))
            if not chunks[-1]:
                raise RuntimeError("Chromium stopped or did not start. Check that `chromium --version` runs.")
        message, _, self._unread = b"".join(chunks).partition(b"\0")
        return json.loads(message)

    def _call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._calls:
            if reply.get("method") == "Inspector.targetCrashed":
                raise RuntimeError(f"Chromium's page crashed in {method}")
        if failure := reply.get("error") or reply["result"].get("exceptionDetails"):
            raise RuntimeError(f"Chromium failed in {method}: {failure}")
        return reply["result"]

    def show(self, html: str) -> None:
        self._call(
            "Page.setDocumentContent", frameId=self._call("Page.getFrameTree")["frameTree"]["frame"]["id"], html=html
        )

    def evaluate(self, script: str) -> Any:
        return self._call("Runtime.evaluate", expression=script, returnByValue=True)["result"]["value"]

    def pdf(self) -> bytes:
        printed = self._call("Page.printToPDF", printBackground=True, preferCSSPageSize=True, generateTaggedPDF=False)
        return base64.b64decode(printed["data"])

    def close(self) -> None:
        self._process.communicate()  # Chromium leaves when its pipe closes
        self._profile.cleanup()

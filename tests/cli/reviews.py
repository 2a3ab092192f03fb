"""`detr review` while it runs, and its page as a person works on it."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from plain_tables import texts_of

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools/bench"))
from chromium import Chromium

__all__ = ["Chromium", "Server", "Tab"]


class Server:
    def __init__(self, command, out, **options):
        self.out = out
        self.process = subprocess.Popen([*command, "--out", out, "--json"], stdout=subprocess.PIPE, **options)
        self.address = json.loads(self.process.stdout.readline())["address"]
        self.url = urlsplit(self.address)

    def end(self, signal):
        self.process.send_signal(signal)
        self.process.communicate(timeout=60)
        return self.process.returncode

    def truth(self, name="report"):
        return json.loads((self.out / "truth" / f"{name}.json").read_text())


class Tab:
    """Places are in the page's own units, from its top left. Each action waits for its result."""

    def __init__(self, browser, server, page=0):
        self.browser, self.server = browser, server
        browser.open("about:blank")
        browser.open(f"{server.address}#{page}")
        self.settle()

    def settle(self):
        self.browser.until("document.body.ariaBusy === 'false'")

    def on_screen(self, place):
        matrix = "document.getElementById('sheet').getScreenCTM()"
        return self.browser.value(f"(({{x, y}}) => [x, y])(new DOMPoint(...{list(place)}).matrixTransform({matrix}))")

    def middle_of(self, found):
        return self.browser.value(f"((b) => [b.x + b.width / 2, b.y + b.height / 2])({found}.getBoundingClientRect())")

    def element(self, selector):
        return self.middle_of(f"document.querySelector({json.dumps(selector)})")

    def labelled(self, text, among="#tables :is(td, th), button, dialog[open] a"):
        candidates = f"[...document.querySelectorAll({json.dumps(among)})]"
        return self.middle_of(f"{candidates}.find((one) => one.textContent === {json.dumps(text)})")

    def click(self, at, times=1):
        self.browser.click(at, times)
        self.settle()

    def drag(self, start, end):
        self.browser.drag(start, end)
        self.settle()

    def press(self, keys):
        """As fast as they can come."""
        for key in keys.split():
            self.browser.press(key)
        self.settle()

    def write(self, text):
        self.browser.call("Input.insertText", text=text)
        self.press("Enter")

    def texts(self, selector):
        return self.browser.value(f"[...document.querySelectorAll({json.dumps(selector)})].map((x) => x.textContent)")

    def download(self, label, folder):
        self.browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder), eventsEnabled=True)
        self.press("e")
        self.browser.click(self.labelled(label))
        return Path(self.browser.wait_for("Browser.downloadProgress", state="completed")["filePath"])

    def saved(self):
        """The tables of a document of one page, which must be those that are shown."""
        tables = self.server.truth()["tables"]
        assert [cell["text"] for table in tables for cell in table["cells"]] == self.texts("#tables :is(td, th)")
        return [texts_of(table) for table in tables]

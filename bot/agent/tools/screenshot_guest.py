"""Take one picture with Chromium, over its DevTools pipe, and print a report as JSON.

This runs in the sandbox, on any Python 3 and with the standard library alone. Chromium's own
`--screenshot` cannot make a narrow window, and does not say why a page failed to open.
"""

from __future__ import annotations

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any, Callable  # noqa: UP035 - for an old Python

LOAD_SECONDS = 30
SETTLE_SECONDS = 5
QUIET_SECONDS = 0.4
MOST_ERRORS = 20
OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # its own needs user namespaces, which ours forbids
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--hide-scrollbars",
    # Redirects and a page's resources stay local too, even where the sandbox may reach a host.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1",
]
AS_JSON = "function () { return JSON.stringify(this) }"
SIZE = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"


class Failed(Exception):
    """The browser exited, or refused a command."""


class Page:
    def __init__(self, browser: subprocess.Popen[bytes]) -> None:
        assert browser.stdin
        assert browser.stdout
        self.errors: list[str] = []
        self.is_loaded = False
        self._commands, self._messages = browser.stdin, browser.stdout.fileno()
        self._unread = b""
        self._count = 0
        self._replies: dict[int, Any] = {}
        self._requests: set[str] = set()
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method: str, **params: Any) -> Any:
        number = self._send(method, params)
        while number not in self._replies:
            self._receive(60)
        reply = self._replies.pop(number)
        if "error" in reply:
            raise Failed(f"{method}: {reply['error']['message']}")
        return reply["result"]

    def evaluate(self, script: str) -> str:
        """Run a script as the console would, and return its value as text."""
        done = self.call("Runtime.evaluate", expression=script, replMode=True, awaitPromise=True)
        if "exceptionDetails" in done:
            self.errors.insert(0, "Your script failed: " + exception_text(done))
            return ""
        result = done["result"]
        if "objectId" in result and result.get("subtype") != "node":
            target = {"objectId": result["objectId"], "functionDeclaration": AS_JSON}
            result = self.call("Runtime.callFunctionOn", **target)["result"]
        return text_of(result)

    def wait(self, is_done: Callable[[], bool], seconds: float) -> None:
        """Wait until the condition holds and the browser has been quiet for a moment."""
        deadline = time.monotonic() + seconds
        while (self._receive(QUIET_SECONDS) or not is_done()) and time.monotonic() < deadline:
            pass

    def settle(self) -> None:
        self.wait(lambda: not self._requests, SETTLE_SECONDS)

    def _send(self, method: str, params: dict[str, Any]) -> int:
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(message).encode() + b"\0")
        self._commands.flush()
        return self._count

    def _receive(self, seconds: float) -> bool:
        """Handle the messages that arrive next, and return whether any did in time."""
        if not select.select([self._messages], [], [], seconds)[0]:
            return False
        chunk = os.read(self._messages, 1 << 20)
        if not chunk:
            raise Failed("It exited.")
        *whole, self._unread = (self._unread + chunk).split(b"\0")
        for message in map(json.loads, whole):
            if "id" in message:
                self._replies[message["id"]] = message
            else:
                self._handle(message["method"], message["params"])
        return True

    def _handle(self, event: str, data: Any) -> None:
        if event == "Page.loadEventFired":
            self.is_loaded = True
        elif event == "Page.javascriptDialogOpening":  # it would block the page
            self._send("Page.handleJavaScriptDialog", {"accept": True})
        elif event == "Inspector.targetCrashed":
            raise Failed("The page crashed.")
        elif event == "Network.requestWillBeSent":
            self._requests.add(data["requestId"])
        elif event in ("Network.loadingFinished", "Network.loadingFailed"):
            self._requests.discard(data["requestId"])
        elif event == "Runtime.exceptionThrown":
            self.errors.append("Uncaught " + exception_text(data))
        elif event == "Runtime.consoleAPICalled" and data["type"] in ("error", "assert"):
            self.errors.append(" ".join(map(text_of, data["args"])))
        elif event == "Log.entryAdded" and data["entry"]["level"] == "error":
            url = data["entry"].get("url", "")
            if not url.endswith("/favicon.ico"):  # the browser asks for it, not the page
                self.errors.append(f"{data['entry']['text']} {url}")


def text_of(value: Any) -> str:
    return str(value.get("value", value.get("description", "")))


def exception_text(data: Any) -> str:
    details = data["exceptionDetails"]
    return text_of(details.get("exception", {})) or str(details["text"])


def visit(page: Page, url: str, width: int, height: int, script: str) -> dict[str, Any]:
    window = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    page.call("Emulation.setDeviceMetricsOverride", **window)
    page.is_loaded = False
    failure = page.call("Page.navigate", url=url).get("errorText")
    if failure:
        return {"failure": failure}
    page.wait(lambda: page.is_loaded, LOAD_SECONDS)
    page.settle()
    value = ""
    if script:
        value = page.evaluate(script)
        page.settle()
    size = page.call("Runtime.evaluate", expression=SIZE, returnByValue=True)["result"]
    return {
        "png": page.call("Page.captureScreenshot")["data"],
        "url": page.evaluate("location.href")[:500],
        "size": size.get("value") or [width, height],
        "is_loaded": page.is_loaded,
        "value": value[:2000],
        "errors": [each[:500] for each in dict.fromkeys(page.errors)][:MOST_ERRORS],
    }


def main(program: str, **orders: Any) -> None:
    profile = tempfile.mkdtemp(prefix="browser-")
    # Chromium reads commands from descriptor 3, and answers on 4.
    start = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *OPTIONS]
    with tempfile.TemporaryFile() as log:
        browser = subprocess.Popen(
            [*start, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env={**os.environ, "TMPDIR": profile},
            start_new_session=True,
        )
        try:
            json.dump(visit(Page(browser), **orders), sys.stdout)
        except (Failed, BrokenPipeError) as error:
            log.seek(0)
            sys.exit(f"{error}\n{log.read()[-1500:].decode(errors='replace')}")
        finally:
            os.killpg(browser.pid, signal.SIGKILL)
            browser.wait()
            shutil.rmtree(profile, ignore_errors=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))

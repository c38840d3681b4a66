"""Fixtures that run `reprobot setup` in this process, with a thread as the user's browser."""

import html
import io
import re
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from bot.cli.setup.command import SetupOptions, setup
from tests.setting_up import PUBLIC, open_scene


class Person:
    def __init__(self, scene, http):
        self.scene, self.http = scene, http
        self.said = ""
        self._screen = io.StringIO()

    def run(self, typed="", browse=None, **flags):
        """Run set-up and return its exit code. With no `browse`, it must end without a browser."""
        given = {"url": PUBLIC, "org": "acme", "github": self.scene.github.url, **flags}
        self._screen, ended = io.StringIO(), threading.Event()
        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor() as pool:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
            patch.setattr(sys, "stderr", self._screen)
            browsing = pool.submit(self._browse, browse, ended)
            try:
                return setup(SetupOptions(host="127.0.0.1", port=self.scene.port, **given))
            finally:
                ended.set()
                self.said = self._screen.getvalue()
                browsing.result()

    def _browse(self, browse, ended):
        while "Ctrl-C stops" not in self._screen.getvalue():
            if ended.wait(0.01):
                assert browse is None, "no link was printed"
                return
        self.link, self.public_link = re.findall(r"http\S+/setup/\S+", self._screen.getvalue())
        try:
            browse()
        except BaseException:
            if not ended.is_set():
                self.press_ctrl_c()
            raise

    def press_ctrl_c(self):
        main = threading.main_thread().ident
        while sys._current_frames()[main].f_code.co_name != "wait":  # it may still be printing
            time.sleep(0.01)
        signal.pthread_kill(main, signal.SIGINT)

    def form(self, link=None):
        page = self.http.get(link or self.link).text
        action, manifest = re.search(r'action="(.*?)".*value="(.*?)"', page, re.DOTALL).groups()
        return html.unescape(action), {"manifest": html.unescape(manifest)}

    def confirm(self, link=None, **fields):
        """Confirm the App on GitHub, and return the URL to which GitHub redirects."""
        action, form = self.form(link)
        asked = self.http.post(action, data=form, follow_redirects=True)
        assert asked.status_code == 200, asked.text
        return self.http.post(asked.url, data=fields).headers["location"]

    def register(self, link=None):
        assert self.http.get(self.confirm(link)).status_code == 200


@pytest.fixture
def scene(tmp_path, monkeypatch):
    with open_scene(tmp_path) as scene:
        for name, value in scene.environment.items():
            monkeypatch.setenv(name, value)
        yield scene


@pytest.fixture
def person(scene):
    with httpx.Client(verify=False, timeout=30) as http:
        yield Person(scene, http)

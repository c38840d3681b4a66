"""Keeping the files that an adapter fetches, when `RECORD_REPORTS` is set, for the quick tests."""

import os
import re
from contextlib import contextmanager
from unittest import mock

from bot.languages.base.reports import fetch

ROOT = "/home/repo"
_ENVIRONMENT = re.compile(rb'"env": \{.*?\}, ')


@contextmanager
def recording(folder, **names):
    """Save each fetched file whose path ends with a value of `names`, under that key."""
    original = fetch.fetch_report

    async def keep(checkout, path, ran):
        data = await original(checkout, path, ran)
        for name, ending in names.items():
            if os.environ.get("RECORD_REPORTS") and path.endswith(ending):
                home = checkout.sandbox.home.encode()
                (folder / f"{name}{os.path.splitext(path)[1] or '.jsonl'}").write_bytes(
                    _ENVIRONMENT.sub(b"", data.replace(home, b"/home"))
                )
        return data

    with mock.patch.object(fetch, "fetch_report", keep):
        yield

import os

import pytest

from bot.doctor.machine import check_machine

pytestmark = pytest.mark.anyio


async def test_each_bad_file_fails_by_itself_and_secrets_are_still_masked(
    checkup, configure, tmp_path
):
    (tmp_path / "repositories.yml").write_text("acme/widgets: {secret: x}")
    (tmp_path / "prices.yml").write_text("mine: {input: free}")
    (tmp_path / "repositories.yml").chmod(0o644)
    configure(REPROBOT_DATABASE_URL="postgresql://me:pass%40word1@127.0.0.1/x", REPROBOT_MODLE="x")

    assert await check_machine(checkup)

    assert checkup.having("failed") == ["machine.repositories", "machine.prices"]
    assert f"chmod 600 {tmp_path}/repositories.yml" in checkup.said("machine.secrets", "warning")
    assert "REPROBOT_MODEL" in checkup.said("machine.settings", "warning")
    assert checkup.redact("pass@word1") == "[redacted]"


async def test_a_bad_setting_fails_and_no_default_takes_its_place(checkup, configure, tmp_path):
    configure()
    (tmp_path / ".env").write_text("REPROBOT_GITHUB_API_URL=github.example.org\n")

    assert await check_machine(checkup) is None

    assert "REPROBOT_GITHUB_API_URL" in checkup.said("machine.settings", "failed")


async def test_an_old_git_and_a_folder_that_cannot_be_made_fail(checkup, configure, tmp_path):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.9.5")
    (tmp_path / "git").chmod(0o755)
    configure(PATH=f"{tmp_path}:{os.environ['PATH']}", REPROBOT_DATA_DIR=tmp_path / "git" / "data")

    await check_machine(checkup)

    assert "2.38" in checkup.said("machine.git", "failed")
    assert "REPROBOT_DATA_DIR" in checkup.said("machine.data_folder", "failed")

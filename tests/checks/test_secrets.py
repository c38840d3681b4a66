import base64
import hashlib

import pytest

from bot.checks import secrets
from bot.git import Mirror, Remote
from bot.git.edits import Edit
from bot.redaction import Redactor, masked
from tests.repos import Repo


def noise(length, seed="a"):
    digests = (hashlib.sha512(f"{seed}{i}".encode()).digest() for i in range(9))
    return "".join(filter(str.isalnum, base64.b64encode(b"".join(digests)).decode()))[:length]


KEY_BODY = f"{noise(64)}\n{noise(64, 'b')}"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("id = '{}'", "AKIA" + noise(16).upper()),
        ("token: {}", "ghp_" + noise(36)),
        ("# {}", "sk-ant-api03-" + noise(40)),
        ("post('{}')", "sk_live_" + noise(24)),
        ('password = "{}"', noise(32)),
        ("DB_TOKEN={}", noise(28)),
        ('"-----BEGIN PGP PRIVATE' + ' KEY BLOCK-----\\n"\n"{}\\n"\n"-----END', noise(64)),
        ("postgres://app:{}@db/app", noise(32)),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----", KEY_BODY),
        ("x" * 2990 + " {} " + "y" * 3000, "glpat-" + noise(20)),
    ],
    ids=lambda text: text[:12],
)
def test_a_secret_is_found_and_masked(template, secret):
    shown = masked(template.format(secret))
    assert not any(line in shown for line in secret.split())


@pytest.mark.parametrize(
    "text",
    [
        "key = 'AKIAIOSFODNN7EXAMPLE'",
        "token = 'sk_live_" + "x" * 24 + "'",
        'password = "correct-horse-battery-staple"',
        "http://user:password@example.org/a/rather/long/path/here",
        f'"integrity": "sha512-{noise(86)}=="',
        f"commit = '{hashlib.sha1(b'a').hexdigest()}'",
        "if line.startswith('-----BEGIN RSA PRIVATE KEY-----'):",
        "MaterializedViewRefreshJob.config.max_concurrent_refresh_workers",
        "http://127.0.0.1:41957/acme/project31/pull/2",
        'secret_name = "projects/123/secrets/database_password"',
    ],
)
def test_what_only_resembles_one_is_left_alone(text):
    assert masked(text) == text


@pytest.mark.anyio
async def test_only_what_base_holds_whole_is_old(tmp_path):
    def key(seed):
        lines = f"{noise(70)}\n{noise(70, seed)}"
        return f"-----BEGIN OPENSSH PRIVATE {'KEY'}-----\n{lines}\n-----END OPENSSH".encode()

    repo = Repo(tmp_path / "repo", {"tests/id": key("old")})
    mirror = await Mirror.open(tmp_path / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    edits = [
        Edit("copy", None, key("old")),
        Edit("new", None, key("new")),
        Edit("wide", b"", f"\nAKIA{noise(16).upper()}".encode("utf-16")),
        Edit("chemistry.py", b"", b"def ghs_hazard_statements_for_mixture_components(x): ..."),
    ]
    hits = await secrets.scan(mirror, base, edits, Redactor())
    assert [(hit.path, hit.line) for hit in hits] == [("new", 2), ("wide", 2)]

import base64
import hashlib

import pytest

from bot.checks import secrets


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
        ("postgres://app:{}@db/app", noise(32)),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----", KEY_BODY),
        ("x" * 2990 + " {} " + "y" * 3000, "glpat-" + noise(20)),
    ],
    ids=["aws", "github", "anthropic", "stripe", "password", "url", "private key", "long line"],
)
def test_a_secret_is_found_and_masked(template, secret):
    shown = secrets.masked(template.format(secret))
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
        'secret_name = "projects/123/secrets/database_password"',
    ],
)
def test_what_only_resembles_one_is_left_alone(text):
    assert secrets.masked(text) == text

import json
import re
from base64 import b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from bot.errors import UsageError
from bot.settings import Settings, variable

KEY = rsa.generate_private_key(65537, 2048)
PKCS1, PKCS8 = PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8


def saved(key=KEY, form=PKCS1, password=None):
    encryption = BestAvailableEncryption(password) if password else NoEncryption()
    return key.private_bytes(Encoding.PEM, form, encryption).decode()


def body(pem):
    return "".join(pem.splitlines()[1:-1])


PEM = saved()
USABLE = {
    "plain": PEM,
    "PKCS 8": saved(form=PKCS8),
    "CRLF": PEM.replace("\n", "\r\n"),
    "escaped": PEM.replace("\n", "\\n"),
    "JSON": json.dumps({"pem": PEM.replace("\n", "\r\n")}),
    "one line": PEM.replace("\n", " "),
    "double-spaced": PEM.replace("\n", "\n\n"),
    "indented": "key: |\n  " + PEM.replace("\n", "\n  "),
    "base64": b64encode(PEM.encode()).decode(),
    "wrapped base64": re.sub("(.{76})", "\\1\n", b64encode(PEM.encode()).decode()),
    "base64 of UTF-16": b64encode(PEM.encode("utf-16")).decode(),
    "no armour": body(PEM),
}
ED25519 = saved(ed25519.Ed25519PrivateKey.generate(), PKCS8)
PUBLIC = KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
UNUSABLE = {
    "encrypted": (saved(password=b"x"), "passphrase"),
    "encrypted PKCS 8": (saved(form=PKCS8, password=b"x"), "passphrase"),
    "Ed25519": (ED25519, "not an RSA key"),
    "EC": (saved(ec.generate_private_key(ec.SECP256R1())), "not an RSA key"),
    "SSH": (saved(form=PrivateFormat.OpenSSH), "an SSH key"),
    "cut short": (PEM[:900], "cut short"),
    "a line lost": (PEM.replace(PEM.splitlines(True)[5], ""), "damaged"),
    "public": (PUBLIC, "a public key"),
    "fingerprint": ("SHA256:" + "a" * 43 + "=", "holds no private key"),
    "empty": ("", "holds no private key"),
}
PASTED = USABLE | {name: text for name, (text, _) in list(UNUSABLE.items())[:6]}
PASTED |= {
    "Ed25519 in base64": b64encode(ED25519.encode()).decode(),
    "Ed25519 without armour": body(ED25519),
    "hex": PEM.encode().hex(),
}


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROBOT_DATA_DIR", str(tmp_path))


def read(tmp_path, data):
    (tmp_path / "key").write_bytes(data)
    return Settings(private_key_file=tmp_path / "key").private_key()


@pytest.mark.parametrize("form", USABLE)
def test_a_key_works_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, USABLE[form].encode()) == PEM


def test_a_key_works_in_utf16_and_after_another_block(tmp_path):
    assert read(tmp_path, (PUBLIC + PEM).encode("utf-16")) == PEM


@pytest.mark.parametrize("form", UNUSABLE)
def test_a_key_that_cannot_sign_is_refused_with_the_cause(tmp_path, form):
    text, cause = UNUSABLE[form]
    with pytest.raises(UsageError, match=f"REPROBOT_PRIVATE_KEY_FILE .*{cause}"):
        read(tmp_path, text.encode())


@pytest.mark.parametrize("form", PASTED)
def test_a_key_pasted_into_any_setting_is_in_no_message_or_value(monkeypatch, caplog, form):
    piece = max(re.findall(r"[\w+]+", PASTED[form]), key=len)[:24]
    names = set(map(variable, Settings.model_fields))

    said = "\n".join(load_with(monkeypatch, names, PASTED[form])) + caplog.text

    assert piece not in said
    unwarned = names - set(re.findall(r"(\w+) holds a private key", said))
    unwarned -= {"REPROBOT_WEBHOOK_SECRET", "REPROBOT_OPERATOR_TOKEN"}
    assert [name for name in unwarned if not is_secret(name, form)] == []


def load_with(monkeypatch, names, value):
    """Give every name this value, and return each error and then the settings that load.

    After an error, the names that it refused are left out.
    """
    with monkeypatch.context() as patch:
        for name in names:
            patch.setenv(name, value)
        try:
            return [repr(Settings.load())]
        except UsageError as error:
            said = str(error)
    refused = names.intersection(re.findall(r"(?m)^\w+", said))
    assert refused, said
    return [said, *load_with(monkeypatch, names - refused, value)]


def is_secret(name, form):
    """Check whether only its length marks this form as a key, in a setting that may be as long."""
    return form in ("hex", "base64 of UTF-16") and re.search("KEY$|_ID$|TOKEN|DATABASE", name)


@pytest.mark.parametrize("name", ["REPROBOT_PRIVATE_KEY_FILE", "REPROBOT_PRIVATE_KEY"])
@pytest.mark.parametrize("quote", ['"', ""])
def test_a_key_pasted_into_the_env_file_gets_advice_on_where_to_put_it(
    tmp_path, caplog, name, quote
):
    (tmp_path / ".env").write_text(f"{name}={quote}{PEM}{quote}\n")
    with pytest.raises(UsageError, match="Save the key in a file") as raised:
        Settings.load().private_key()
    assert not any(line in f"{raised.value}{caplog.text}" for line in PEM.splitlines()[1:-1])


def test_long_values_that_are_no_keys_are_kept():
    token, accounts = "IQoJb3Jp" * 150, " ".join(["acme"] * 300)
    settings = Settings(
        AWS_SESSION_TOKEN=token, allowed_accounts=accounts, private_key_file="/a/PRIVATE KEY.pem"
    )
    assert settings.aws_session_token.get_secret_value() == token
    assert settings.allowed_accounts == accounts
    assert settings.private_key_file.name == "PRIVATE KEY.pem"

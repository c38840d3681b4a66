"""Reading the App's private key, and recognising one that was pasted where it does not belong."""

import base64
import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from bot.text import decode

WHERE_IT_GOES = "Save the key in a file, and set REPROBOT_PRIVATE_KEY_FILE to that file's path."

_KEY_MARKERS = re.compile(
    r"BEGIN[A-Z\d\W_]{1,30}PRIVATE.KEY|PRIVATE.KEY--"
    # "PRIVATE KEY" in base64, at each of its three alignments.
    r"|UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW"
    # How the base64 of a key's own bytes begins: DER that is long or short, and OpenSSH's format.
    r"|^\W*(?:MI[G-J][A-Za-z\d+/]{60}|M[A-H].CAQ[A-Za-z\d+/]{50}|b3BlbnNzaC1rZXk)"
)
_ESCAPED_LINE_END = re.compile(r"\\+[rn]")
_BLOCK = re.compile(r"BEGIN\s([A-Z ]*)PRIVATE\sKEY\W*?-+(.*?)(-+END\s|\Z)", re.DOTALL)
_ENCRYPTED = "is protected by a passphrase, which Reprobot cannot ask for"


class UnusableKey(Exception):
    """A key file that cannot be used. The message gives the cause, worded to follow "which"."""


def is_private_key(text: str) -> bool:
    """Return whether the text holds a private key: PEM, escaped, in base64, or without armour."""
    return bool(_KEY_MARKERS.search(re.sub(r"[\r\n]", "", _ESCAPED_LINE_END.sub("", text))))


def read_rsa_key(data: bytes) -> str:
    """Return the key as clean PEM, whatever became of its line ends. Raises UnusableKey."""
    try:
        key = keys.load_der_private_key(_der(decode(data)), password=None)
    except TypeError:
        raise UnusableKey(_ENCRYPTED) from None
    except (ValueError, UnsupportedAlgorithm):
        raise UnusableKey("holds a damaged key") from None
    if not isinstance(key, RSAPrivateKey):
        raise UnusableKey("is not an RSA key, the only kind that a GitHub App has")
    form = keys.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(keys.Encoding.PEM, form, keys.NoEncryption()).decode()


def _der(text: str) -> bytes:
    """Return the key's own bytes, from PEM, from PEM in base64, or from PEM without armour."""
    text = _ESCAPED_LINE_END.sub("\n", text)
    block = _BLOCK.search(text)
    if not block and re.fullmatch(r"[A-Za-z\d+/=\s]{64,}", text):
        inner = base64.b64decode(text)
        return inner if inner.startswith(b"\x30") else _der(decode(inner))
    if not block:
        is_public = "PUBLIC KEY" in text or text.startswith("ssh-")
        raise UnusableKey("holds a public key" if is_public else "holds no private key")
    kind, body, end = block.groups()
    if "OPENSSH" in kind:
        raise UnusableKey("holds an SSH key")
    if "Proc-Type:" in body:
        raise UnusableKey(_ENCRYPTED)
    if not end:
        raise UnusableKey("holds a key that is cut short")
    return base64.b64decode(body.encode())  # skips spaces, quotes and all else outside base64

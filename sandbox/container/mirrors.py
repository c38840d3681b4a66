"""The operator's mirror and CA settings for a container, which can be sent files but no folder."""

import hashlib
import os
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sandbox.host.package_mirrors import scrubbed

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")
_LARGEST_FILE = 5_000_000
# The first is part of `trusted_certificates`. The second has headers for the host's own Node.js.
_NOT_NEEDED = ("SSL_CERT_DIR", "npm_config_nodedir")


@dataclass(frozen=True)
class CopiedMirrors:
    env: dict[str, str]
    files: dict[str, bytes]
    """The files that `env` names, by their paths in the container."""
    left_out: list[str]
    """The settings that lost a path, since it is not a small file."""


def copy_mirrors(settings: Mapping[str, str], folder: str) -> CopiedMirrors:
    """Return the settings with each file on this machine replaced by a copy in `folder`."""
    copied = CopiedMirrors({}, {}, [])
    for name, value in settings.items():
        if name in _NOT_NEEDED:
            continue
        words = [value] if os.path.exists(value) else re.split(r"[\s,]+", value)
        kept = []
        for word in words:
            _, scheme, rest = word.partition("file://")
            path = Path(unquote(rest) if scheme else word)
            if not path.is_absolute():
                kept.append(word)
            elif os.path.isfile(path) and path.stat().st_size <= _LARGEST_FILE:
                # The same name in every container, since set-up may write it into a snapshot.
                place = f"{folder}/{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
                copied.files[place] = scrubbed(path)
                kept.append(scheme + place)
        if len(kept) < len(words):
            copied.left_out.append(name)
        if kept:
            copied.env[name] = value if kept == words else ("," if "," in value else " ").join(kept)
    return copied


def trusted_certificates() -> bytes:
    """Return the certificates of the authorities that this machine trusts, in PEM."""
    usual = ssl.get_default_verify_paths()
    files = [Path(usual.cafile)] if usual.cafile else []
    files += sorted(Path(usual.capath).glob("*.[0-9]")) if usual.capath else []
    found: list[bytes] = []
    for file in files:
        with suppress(OSError):
            found += _CERTIFICATE.findall(file.read_bytes())
    return b"".join(b"\n%s\n" % each for each in dict.fromkeys(found))

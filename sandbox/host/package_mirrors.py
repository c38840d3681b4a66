"""The operator's package-mirror and CA settings, as variables that hold no credential.

Config files never go into a sandbox, since tokens live in them. The settings that are known to be
harmless are read out of them instead.
"""

import configparser
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sandbox.protocol import SandboxUnavailable

_ALLOWED = re.compile(
    r"""
    SSL_CERT_(FILE|DIR) | (REQUESTS|CURL)_CA_BUNDLE | GIT_SSL_CA(INFO|PATH) | NODE_EXTRA_CA_CERTS
    | CARGO_HTTP_CAINFO | GO(PROXY|SUMDB) | COREPACK_(NPM_REGISTRY|INTEGRITY_KEYS)
    | PIP_( (EXTRA_)?INDEX_URL | NO_INDEX | FIND_LINKS | TRUSTED_HOST | CERT | CONSTRAINT
          | (DEFAULT_)?TIMEOUT | RETRIES )
    | UV_( (DEFAULT_)?INDEX | (EXTRA_)?INDEX_URL | INDEX_STRATEGY | FIND_LINKS | INSECURE_HOST
         | NATIVE_TLS | SYSTEM_CERTS | CONSTRAINT | HTTP_TIMEOUT | PYTHON_INSTALL_MIRROR )
    | npm_config_( (@[\w.-]+:)?registry | cafile | strict_ssl | nodedir | audit | fund )
    """,
    re.VERBOSE,
)
_HOST = re.compile(r"\bhttps?://([\w.-]+|\[[\da-fA-F:]+\])")
# The second form is a password with an unescaped slash in it.
_USER = re.compile(r"(?<=://)([^\s/]*|[^\s/:,|\[]+:(?!\d+[/,|])[^\s,|]*)@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s,|]*")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*KEY-----", re.S)
_UV_KEYS = {"allow-insecure-host": "UV_INSECURE_HOST"}

_Parser = Callable[[str], Iterator[tuple[str, str]]]


@dataclass(frozen=True)
class PackageMirrors:
    env: Mapping[str, str]

    @property
    def hosts(self) -> frozenset[str]:
        found = (host for value in self.env.values() for host in _HOST.findall(value))
        return frozenset(host.lower().strip("[]") for host in found)

    @property
    def paths(self) -> frozenset[Path]:
        """The files and folders that the settings name."""
        found = set()
        for name, value in self.env.items():
            separators = r":" if name == "SSL_CERT_DIR" else r"[\s,]+"
            for word in {value, *re.split(separators, value)}:
                _, is_url, rest = word.partition("file://")
                path = Path(unquote(rest) if is_url else word)
                if path.is_absolute() and os.path.exists(path):
                    # The pages of an index on disk link to files beside the `simple` folder.
                    found.add(path.parent if path.name == "simple" else path)
        return frozenset(found)


def read_mirrors(
    environ: Mapping[str, str], home: Path, node: Path | None = None
) -> PackageMirrors:
    """Read the mirror settings from pip's, uv's and npm's config files and the environment.

    `node` is the Node.js program, in whose prefix npm keeps its global settings.
    """
    variables = {_npm_spelling(name): value for name, value in environ.items()}
    settings: dict[str, str] = {}
    for parse, file in _config_files(variables, home, node):
        if os.path.isfile(file) and os.access(file, os.R_OK):
            try:
                settings.update(parse(file.read_text("utf-8-sig")))
            except (ValueError, TypeError, KeyError, AttributeError, configparser.Error) as error:
                # The parser's own message may quote a line that holds a password.
                problem = f"{file} cannot be read ({type(error).__name__}). Fix or remove it."
                raise SandboxUnavailable(problem) from None
    return PackageMirrors(
        {
            name: without_credentials(re.sub(r"(^|(?<=\s))~/", lambda _: f"{home}/", value))
            for name, value in (settings | variables).items()
            if _ALLOWED.fullmatch(name)
        }
    )


def without_credentials(text: str) -> str:
    """Return `text` with the user, password and query removed from each URL."""
    return _QUERY.sub(r"\1", _USER.sub("", text))


def scrubbed(file: Path) -> bytes:
    """Return a text file without its credentials and private keys, or nothing if unreadable."""
    with suppress(OSError):
        text = file.read_bytes().decode("latin-1")
        return without_credentials(_PRIVATE_KEY.sub("", text)).encode("latin-1")
    return b""


def _config_files(
    environ: Mapping[str, str], home: Path, node: Path | None
) -> list[tuple[_Parser, Path]]:
    """List the pip, uv and npm config files and their parsers. Later ones take precedence."""
    config = Path(environ.get("XDG_CONFIG_HOME") or home / ".config")
    shared = [Path(each) for each in (environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    pip_files = [
        *(folder / "pip/pip.conf" for folder in shared),
        Path("/etc/pip.conf"),
        home / ".pip/pip.conf",
        config / "pip/pip.conf",
        home / "Library/Application Support/pip/pip.conf",
    ]
    uv_files = [Path("/etc/uv/uv.toml"), *(each / "uv/uv.toml" for each in [*shared, config])]
    npm_files = [
        Path(environ.get("npm_config_globalconfig") or "/etc/npmrc"),
        *([node.parent.parent / "etc/npmrc"] if node else []),
        Path(environ.get("npm_config_userconfig") or home / ".npmrc"),
    ]
    if chosen := environ.get("PIP_CONFIG_FILE"):
        pip_files = [] if chosen == os.devnull else [*pip_files, Path(chosen)]
    if chosen := environ.get("UV_CONFIG_FILE"):
        uv_files = [Path(chosen)]
    kinds = ((_pip, pip_files), (_uv, uv_files), (_npm, npm_files))
    return [(parse, file) for parse, files in kinds for file in files]


def _pip(text: str) -> Iterator[tuple[str, str]]:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    for section in filter(parser.has_section, ("global", "install")):
        for key, value in parser.items(section):
            yield f"PIP_{_upper_snake_case(key)}", " ".join(value.split())


def _uv(text: str) -> Iterator[tuple[str, str]]:
    table = tomllib.loads(text)
    indexes = [index for index in table.pop("index", []) if not index.get("explicit")]
    for key, value in (table.pop("pip", {}) | table).items():
        words = [str(word) for word in (value if isinstance(value, list) else [value])]
        joined = ("," if key == "find-links" else " ").join(words)
        name = _UV_KEYS.get(key, f"UV_{_upper_snake_case(key)}")
        yield name, joined.lower() if isinstance(value, bool) else joined
    if defaults := [index["url"] for index in indexes if index.get("default")]:
        yield "UV_DEFAULT_INDEX", defaults[0]
    if others := [index["url"] for index in indexes if not index.get("default")]:
        yield "UV_INDEX", " ".join(others)


def _npm(text: str) -> Iterator[tuple[str, str]]:
    for line in text.splitlines():
        key, is_setting, value = line.partition("=")
        # npm would fill `${NAME}` from the environment, which is how tokens are passed to it.
        if is_setting and "${" not in value:
            yield _npm_spelling(f"npm_config_{key.strip()}"), value.strip().strip("\"'")


def _npm_spelling(name: str) -> str:
    """Normalise an npm variable's name. npm accepts either case, and reads `_` as `-`."""
    if not name.lower().startswith("npm_config_"):
        return name
    return name.lower() if "@" in name else name.lower().replace("-", "_")


def _upper_snake_case(key: str) -> str:
    return key.lstrip("-").upper().replace("-", "_")

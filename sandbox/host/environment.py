"""What a sandbox on this machine inherits from the operator: tools and mirrors, never a key."""

import os
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sandbox.host.package_mirrors import PackageMirrors, read_mirrors
from sandbox.host.toolchains import locate, search_path
from sandbox.protocol import Sandbox, SandboxError, SandboxUnavailable

_CHECK = """
for tool in git tar python3; do command -v $tool >/dev/null || { echo $tool; exit 1; }; done
python3 -c 'import ensurepip, venv' 2>/dev/null || { echo "python3's venv and pip"; exit 1; }
"""


@dataclass(frozen=True)
class HostEnvironment:
    home: Path
    path: tuple[Path, ...]
    mirrors: PackageMirrors
    java_home: str | None

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> Self:
        home = Path(environ.get("HOME") or Path.home())
        path = search_path(environ)
        mirrors = read_mirrors(environ, home, locate("node", path))
        return cls(home.resolve(), path, mirrors, environ.get("JAVA_HOME"))

    def environment(self, home: str) -> dict[str, str]:
        return {
            **self.mirrors.env,
            **({"JAVA_HOME": self.java_home} if self.java_home else {}),
            "HOME": home,
            "PATH": os.pathsep.join(map(str, self.path)),
            "LANG": "C.UTF-8",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }


async def missing_tool(sandbox: Sandbox) -> str:
    """Return the first tool that every run needs and the sandbox lacks, or an empty string."""
    result = await sandbox.run(_CHECK, timeout=60)
    return (result.output.strip() or "a working shell") if result.exit_code else ""


async def check_tools(starting: AbstractAsyncContextManager[Sandbox]) -> None:
    """Raise SandboxUnavailable unless the sandbox starts and has the tools that every run needs."""
    try:
        async with starting as sandbox:
            missing = await missing_tool(sandbox)
    except SandboxError as error:
        raise SandboxUnavailable(str(error)) from error
    if missing:
        raise SandboxUnavailable(
            f"The sandbox lacks {missing}. It uses this machine's tools: install them with "
            "`sudo apt install git tar python3-venv` (Debian, Ubuntu), "
            "`sudo dnf install git tar python3` (Fedora) or `brew install git python`."
        )

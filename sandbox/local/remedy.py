"""Advice for a machine on which bubblewrap is missing or does not start."""

import os
import platform
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_OTHERS = (
    "use Docker or Podman with `--sandbox container` (or REPROBOT_SANDBOX=container), or set "
    "E2B_API_KEY to use E2B's cloud sandboxes"
)
_INSTALL = {
    "debian": "sudo apt install bubblewrap",
    "fedora": "sudo dnf install bubblewrap",
    "arch": "sudo pacman -S bubblewrap",
    "alpine": "sudo apk add bubblewrap",
    "suse": "sudo zypper install bubblewrap",
}
_APPARMOR = """AppArmor keeps user namespaces from bubblewrap here. Allow them for it alone:
  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' \\
    | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"""
_CONTAINER = """A container's defaults forbid namespaces. Start it as a user other than root:
  docker run --user 1000 --security-opt seccomp=unconfined --security-opt apparmor=unconfined \\
    --security-opt systempaths=unconfined ..."""


@dataclass(frozen=True)
class System:
    platform: str = "linux"
    families: tuple[str, ...] = ()
    """The distribution, and those that it is derived from."""
    root: bool = False
    container: bool = False
    apparmor_restricts: bool = False
    disabled_sysctl: str | None = None
    """The setting that would turn user namespaces on, if they are off."""

    @classmethod
    def detect(cls) -> Self:
        release: dict[str, str] = {}
        with suppress(OSError):
            release = platform.freedesktop_os_release()
        switches = ("kernel.unprivileged_userns_clone=1", "user.max_user_namespaces=15000")
        return cls(
            platform=sys.platform,
            families=(release.get("ID", ""), *release.get("ID_LIKE", "").split()),
            root=os.geteuid() == 0,
            container=any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv"))),
            apparmor_restricts=_sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1",
            disabled_sysctl=next((s for s in switches if _sysctl(s.split("=")[0]) == "0"), None),
        )


def to_install(system: System) -> str:
    if system.platform != "linux":
        return (
            f"bubblewrap is for Linux only. Instead, {_OTHERS}. "
            "For a repository that you trust there is `--sandbox unconfined`."
        )
    command = next((_INSTALL[name] for name in system.families if name in _INSTALL), None)
    how = f"Install it with `{command}`" if command else "Install the package `bubblewrap`"
    return f"{how}. Or {_OTHERS}."


def to_start(system: System) -> str:
    steps = []
    if system.container:
        steps.append(_CONTAINER)
    elif system.root:
        steps.append("Root needs CAP_SYS_ADMIN to hand over. Run Reprobot as an ordinary user.")
    if system.apparmor_restricts:
        steps.append(_APPARMOR)
    if system.disabled_sysctl:
        steps.append(
            f"User namespaces are off. Turn them on: `sudo sysctl {system.disabled_sysctl}`."
        )
    steps = steps or ["Check that `bwrap --unshare-all --ro-bind / / true` works for this user."]
    return "\n".join([*steps, f"Or {_OTHERS}."])


def _sysctl(name: str) -> str | None:
    with suppress(OSError):
        return Path("/proc/sys", *name.split(".")).read_text().strip()
    return None

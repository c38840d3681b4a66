#!/bin/sh
# Install the system packages that are missing, or print the command that would.
set -eu
python=$1

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Reprobot needs Python 3.11 or newer. Name one with: make PYTHON=python3.12" >&2
    exit 1
fi

has() { command -v "$1" >/dev/null 2>&1; }
has_venv() { "$python" -c 'import ensurepip' 2>/dev/null; }

missing=""
has_venv || missing="$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
[ "$(uname)" != Linux ] || has bwrap || missing="$missing bubblewrap"
if [ "${2:-}" = tests ] && ! has initdb && ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
    missing="$missing postgresql"
fi
if [ "${2:-}" = tests ] && ! has chromium && ! has chromium-browser && ! has google-chrome; then
    missing="$missing chromium"
fi
if [ "${2:-}" = runners ] && [ "$(uname)" = Linux ]; then
    for program in podman runc mmdebstrap; do has $program || missing="$missing $program"; done
    [ "$(id -u)" = 0 ] || has newuidmap || missing="$missing uidmap"
fi
[ -n "$missing" ] || exit 0

if has apt-get; then
    install="apt-get update -qq && apt-get install -qq -y --no-install-recommends $missing"
elif has dnf; then
    install="dnf install -q -y $missing"
elif has pacman; then
    install="pacman -S --noconfirm $missing"
elif has zypper; then
    install="zypper -n install $missing"
else
    echo "Install these with your system's package manager: $missing" >&2
    has_venv
    exit
fi

export DEBIAN_FRONTEND=noninteractive
if [ "$(id -u)" = 0 ]; then
    echo "Installing: $missing"
    sh -c "$install" >/dev/null && exit
elif has sudo && sudo -n true 2>/dev/null; then
    echo "Installing: $missing"
    sudo -n sh -c "$install" >/dev/null && exit
fi
echo "To install what is missing, run: sudo sh -c '$install'" >&2
# The demo can do without bubblewrap, but nothing works without a virtual environment.
has_venv

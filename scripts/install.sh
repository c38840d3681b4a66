#!/bin/sh
# `uv pip install` into .venv, from the index and with the certificates that pip is set to use.
set -eu

setting() {
    .venv/bin/pip config list | sed -n "s/^[^=]*\.$1='\(.*\)'$/\1/p" | head -n 1
}

index=$(setting index-url)
certificates=$(setting cert)
[ -z "$index" ] || export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$index}"
[ -z "$certificates" ] || export SSL_CERT_FILE="${SSL_CERT_FILE:-$certificates}"

echo "Installing: $*"
exec .venv/bin/uv pip install --quiet --python .venv/bin/python "$@"

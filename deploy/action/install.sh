#!/bin/bash
# Install Reprobot from the checkout that has this file, and prepare bubblewrap.
set -euo pipefail

if [ "$(uname)" != Linux ]; then
    echo "::error::Reprobot's Action needs a Linux runner, such as ubuntu-24.04."
    exit 2
fi
source=$(cd "$(dirname "$0")/../.." && pwd)
# Not in the workspace, whose files and settings are the pull request's.
mkdir -p "$RUNNER_TEMP/reprobot"
cd "$RUNNER_TEMP/reprobot"

if ! "$INPUT_PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "::error::Reprobot needs Python 3.11 or newer. Name one in the input python, such as /usr/bin/python3."
    exit 2
fi
sh "$source/scripts/system-packages.sh" "$INPUT_PYTHON"
"$INPUT_PYTHON" -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check --require-hashes -r "$source/requirements/uv.txt"
install() { sh "$source/scripts/install.sh" "$@"; }
install --require-hashes -r "$source/requirements/runtime.txt"
if [ "${REPROBOT_MODEL_PROVIDER:-anthropic}" != anthropic ]; then
    install -c "$source/requirements/dev.txt" 'anthropic[bedrock,vertex]' openai
fi
install --no-deps --build-constraints "$source/requirements/build.txt" "$source"

# Ubuntu keeps user namespaces from bubblewrap. Only a machine that ends with the job is changed.
restriction=kernel.apparmor_restrict_unprivileged_userns
if [ "$INPUT_SANDBOX" = local ] && [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] &&
    [ "$(sysctl -n $restriction 2>/dev/null)" = 1 ]; then
    sudo sysctl -w $restriction=0
fi

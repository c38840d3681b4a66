# Begins each script that clone.py runs in a sandbox.
#
# The harness has a git folder of its own, the store, over the same files as the clone. So nothing
# that is done to the clone's HEAD, index or config can change what the harness sees.

set -euo pipefail
shopt -s nullglob
unset ${!GIT_@}
export LC_ALL=C GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1
export GIT_LITERAL_PATHSPECS=1 GIT_DEFAULT_HASH=sha1 GIT_DEFAULT_REF_FORMAT=files

store=$HOME/$store
clone=$HOME/$clone
[ -d "$clone" ] || mkdir -p "$clone"
cd "$clone"

ours() {
  git --git-dir="$store" --work-tree="$clone" -c core.safecrlf=false -c core.fileMode=true \
    -c core.excludesFile=/dev/null -c core.attributesFile=/dev/null "$@"
}

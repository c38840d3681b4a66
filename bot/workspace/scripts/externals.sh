# Put the uploaded submodules and LFS files in place, so that git sees no change.
#
# Given: submodules (a path and a commit each, outermost first), files (a path, an id and the
# submodule that it is in, each), and hidden (all of the repository's own LFS files).

incoming=$store/incoming
mkdir -p "$incoming"
parts=("$store"/upload.*)
if [ ${#parts[@]} -gt 0 ]; then
  cat "${parts[@]}" | tar -xmf - --no-same-owner -C "$incoming"
  rm "${parts[@]}"
fi

# Each is a repository, so that a `git submodule update` in set-up finds nothing left to fetch.
set -- ${submodules[@]+"${submodules[@]}"}
while [ $# -gt 0 ]; do
  rm -rf "./$1"
  git init --quiet --template= --initial-branch=main "./$1"
  git -C "./$1" index-pack --stdin <"$incoming/$2" >/dev/null
  printf '%s\n' "$2" >"./$1/.git/shallow"
  git -C "./$1" checkout --quiet --detach "$2"
  shift 2
done

set -- ${files[@]+"${files[@]}"}
while [ $# -gt 0 ]; do
  cat "$incoming/$2" >"./$1"
  if [ -n "$3" ]; then git -C "./$3" update-index --skip-worktree -- "${1#"$3"}"; fi
  shift 3
done
rm -rf "$incoming"

if [ ${#hidden[@]} -gt 0 ]; then
  printf '%s\0' "${hidden[@]}" | ours update-index -z --skip-worktree --stdin
  printf '%s\0' "${hidden[@]}" | git update-index -z --skip-worktree --stdin
fi

# Report how the files differ from $tree, storing the new contents for a later `cat-file`.
# The report is the last line: base64 of NUL-ended records, under headings that begin with "/".
#
# Given: base, tree, and named (the new files and folders to include).

cd "$store"
rm -f index.lock scan.*
cd "$clone"
draft() { GIT_INDEX_FILE=$store/scan.index ours "$@"; }
# With its time, by which git knows the files that changed too soon after it to be trusted.
new_draft() { cp -p "$store/index" "$store/scan.index"; }
differing() { ours diff-files -z --name-only --ignore-submodules "$@"; }

# A renamed file's new name is part of the change even if nobody declared it.
renames() {
  new_draft
  draft add --intent-to-add --ignore-removal --ignore-errors . 2>/dev/null || true
  draft diff -z --name-status --ignore-submodules --find-renames -l5000 --diff-filter=R
}

sort_named() {
  for path in ${named[@]+"${named[@]}"}; do
    if [ -d "./$path" ] && [ ! -L "./$path" ]; then
      ours ls-files -z --others --exclude-standard -- "$path" >&3
    elif [ -e "./$path" ] || [ -L "./$path" ]; then
      printf '%s\0' "$path" >&3
    else
      printf '%s\0' "$path"
    fi
  done
}

report() {
  ours update-index -q --ignore-submodules --refresh >/dev/null || true
  differing --diff-filter=D >"$store/scan.gone"
  differing --diff-filter=d >"$store/scan.take"

  printf '/missing\0'
  sort_named 3>>"$store/scan.take"

  printf '/renames\0'
  if [ -s "$store/scan.gone" ]; then
    renames >"$store/scan.renames"
    while IFS= read -r -d '' _ && IFS= read -r -d '' old && IFS= read -r -d '' new; do
      printf '%s\0' "$old" "$new"
      printf '%s\0' "$new" >>"$store/scan.take"
    done <"$store/scan.renames"
  fi

  printf '/changes\0'
  if [ -s "$store/scan.gone" ] || [ -s "$store/scan.take" ]; then
    new_draft
    draft update-index -z --force-remove --stdin <"$store/scan.gone"
    draft update-index -z --add --ignore-skip-worktree-entries --stdin <"$store/scan.take"
    draft diff-index -z --cached "$tree"
  fi

  printf '/untracked\0'
  ours ls-files -z --others --exclude-standard

  printf '/fork\0%s\0' "$(git --git-dir=.git merge-base HEAD "$base" 2>/dev/null || true)"
}

report >"$store/scan.report"
echo
base64 <"$store/scan.report" | tr -d '\n'

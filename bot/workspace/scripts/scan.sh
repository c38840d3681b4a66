# Report how the files differ from $tree, storing the new contents for a later `cat-file`. After
# the last colon comes the report: base64 of NUL-ended records, under headings that begin with "/".
#
# It follows each of the model's commands, so it starts no process that it can do without.
#
# Given: base, tree, and named (the new files and folders to include).

cd "$store"
if [ -e index.lock ] || [ -e scan.index.lock ]; then rm -f index.lock scan.index.lock; fi
cd "$clone"
draft() { GIT_INDEX_FILE=$store/scan.index ours "$@"; }
# Keep the mtime of the index: git uses it to detect files that changed just after it was written.
new_draft() { cp -p "$store/index" "$store/scan.index"; }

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

sort_differing() {
  if ours update-index --ignore-submodules --refresh >/dev/null; then return; fi
  ours diff-files -z --name-status --ignore-submodules >"$store/scan.differing"
  while IFS= read -r -d '' status && IFS= read -r -d '' path; do
    if [ "$status" = D ]; then printf '%s\0' "$path"; else printf '%s\0' "$path" >&3; fi
  done <"$store/scan.differing"
}

is_at_base() {
  read -r head <.git/HEAD && [ "$head" = "ref: refs/heads/main" ] &&
    read -r head <.git/refs/heads/main && [ "$head" = "$base" ]
}

fork() {
  if [ -f .git/HEAD ] && [ -f .git/refs/heads/main ] && is_at_base 2>/dev/null; then
    printf %s "$base"
  else
    printf %s "$(git --git-dir=.git merge-base HEAD "$base" 2>/dev/null || true)"
  fi
}

report() {
  printf '/untracked\0'
  ours ls-files -z --others --exclude-standard &
  sort_differing >"$store/scan.gone" 3>"$store/scan.take"
  wait $!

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
    if [ -s "$store/scan.gone" ]; then
      draft update-index -z --force-remove --stdin <"$store/scan.gone"
    fi
    draft update-index -z --add --ignore-skip-worktree-entries --stdin <"$store/scan.take"
    draft diff-index -z --cached "$tree"
  fi

  printf '/fork\0'
  fork
  printf '\0'
}

report >"$store/scan.report"
printf '\n:'
exec base64 <"$store/scan.report"

# Make the files those of $tree, touching only the ones that differ, and give the clone a new .git
# whose HEAD is $base. Files that git does not track stay. Prints PATH.
#
# Given: base, tree, shallow, tags, excludes, bytecode (as in FileRules), stale_attachments (the
# snapshot's submodules and LFS files that this tree does not have), forget (set if nothing in the
# store is to be used), and prune (set if the store also holds what is not in base's past).

if [ ! -e "$store/HEAD" ]; then
  git init --quiet --bare --template= "$store"
  mkdir -p "$store/info"
  printf %s "$excludes" >"$store/info/exclude"
fi

for path in ${stale_attachments[@]+"${stale_attachments[@]}"}; do
  ours update-index --no-skip-worktree -- "$path" 2>/dev/null || true
  rm -rf "./$path"
done

# In a copy of a snapshot every file looks changed until git has read it again.
ours update-index -q --refresh >/dev/null || true

if [ -n "$forget" ]; then
  rm -rf "$store/objects"
  mkdir -p "$store/objects/pack"
fi
parts=("$store"/upload.*)
if [ ${#parts[@]} -gt 0 ]; then
  cat "${parts[@]}" | ours index-pack --stdin >/dev/null
  rm "${parts[@]}"
fi
if [ -n "$prune" ]; then
  mkdir -p "$store/kept/pack"
  {
    printf %s "$shallow" | sed 's/^/--shallow /'
    printf '%s\n' "$base" "$tree"
    printf %s "$tags" | cut -d ' ' -f 1
  } | ours pack-objects --quiet --revs --window=0 --delta-base-offset "$store/kept/pack/pack" >/dev/null
  rm -rf "$store/objects"
  mv "$store/kept" "$store/objects"
fi

# Delete what was compiled from the files that change, since it may still look up to date.
stale=()
for ((i = 0; i < ${#bytecode[@]}; i += 3)); do
  suffix=${bytecode[i]} folder=${bytecode[i + 1]} ending=${bytecode[i + 2]}
  while IFS= read -r -d '' path; do
    path=./$path
    name=${path##*/}
    if [[ $name == *"$suffix" ]]; then stale+=("${path%/*}/$folder/${name%"$suffix"}"$ending); fi
  done < <(ours diff-index --name-only -z "$tree")
done
if [ ${#stale[@]} -gt 0 ]; then
  printf '%s\0' "${stale[@]}" | xargs -0 rm -f
  printf '%s\0' "${stale[@]%/*}" | xargs -0 rmdir 2>/dev/null || true
fi

ours read-tree --reset -u "$tree"

# Submodules that set-up fetched keep their history in .git/modules.
if [ -d .git ]; then find .git -mindepth 1 -maxdepth 1 ! -name modules -exec rm -rf {} +; fi
git init --quiet --template= --initial-branch=main
mkdir -p .git/info .git/hooks
cp -p "$store/index" .git/index
cp "$store/info/exclude" .git/info/exclude
printf '%s\n' "$store/objects" >.git/objects/info/alternates
printf '[user]\n\tname = Reprobot\n\temail = reprobot@localhost\n' >>.git/config
printf '%s\n' "$base" >.git/refs/heads/main
if [ -n "$tags" ]; then printf %s "$tags" >.git/packed-refs; fi
if [ -n "$shallow" ]; then printf %s "$shallow" >.git/shallow; fi
git reset --quiet --intent-to-add

printf '\n%s\n' "$PATH"

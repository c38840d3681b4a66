# Make the files those of $tree, touching only the ones that differ, and give the clone a new .git
# whose HEAD is $base. Files that git does not track stay. Prints PATH.
#
# Given: base, tree, shallow, tags, excludes, bytecode (as in FileRules), prebuilt (the inputs and
# then the outputs of each Prebuild, as lines), stale_externals (the snapshot's submodules and LFS
# files that this tree does not have), forget (set if nothing in the store is to be used), prune (set
# if the store also holds what is not in base's past), and differs (set if the tree is not base's).
#
# It runs for every tree, so it starts no process that it can do without.

if [ ! -e "$store/HEAD" ]; then
  git init --quiet --bare --template= "$store"
  mkdir -p "$store/info"
  printf %s "$excludes" >"$store/info/exclude"
fi

for path in ${stale_externals[@]+"${stale_externals[@]}"}; do
  ours update-index --no-skip-worktree -- "$path" 2>/dev/null || true
  rm -rf "./$path"
done

# In a copy of a snapshot every file looks changed until git has read it again.
if [ -e "$store/index" ]; then ours update-index -q --refresh >/dev/null || true; fi

if [ -n "$forget" ] && [ -e "$store/index" ]; then
  rm -rf "$store/objects"
  mkdir -p "$store/objects/pack"
fi
parts=("$store"/upload.*)
if [ ${#parts[@]} -eq 1 ]; then
  ours index-pack --stdin <"${parts[0]}" >/dev/null
elif [ ${#parts[@]} -gt 1 ]; then
  cat "${parts[@]}" | ours index-pack --stdin >/dev/null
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
for ((i = 0; i < ${#prebuilt[@]}; i += 2)); do
  IFS=$'\n' read -r -d '' -a inputs <<<"${prebuilt[i]}" || true
  IFS=$'\n' read -r -d '' -a outputs <<<"${prebuilt[i + 1]}" || true
  if ! GIT_LITERAL_PATHSPECS=0 ours diff-index --quiet "$tree" -- "${inputs[@]}"; then
    GIT_LITERAL_PATHSPECS=0 ours clean -fdxq -- "${outputs[@]}"
  fi
done

ours read-tree --reset -u "$tree"

# Submodules that set-up fetched keep their history in .git/modules.
spent=(${parts[@]+"${parts[@]}"})
for path in .git/* .git/.[!.]*; do
  if [ "$path" != .git/modules ]; then spent+=("$path"); fi
done
if [ ${#spent[@]} -gt 0 ]; then rm -rf "${spent[@]}"; fi
mkdir -p .git/{hooks,info,objects/{info,pack},refs/{heads,tags}}
cp -p "$store/index" .git/index
printf '%s\n' "$(<"$store/info/exclude")" >.git/info/exclude
config=$(<"$store/config")
printf '%s\n' "${config/bare = true/bare = false}" >.git/config
echo 'ref: refs/heads/main' >.git/HEAD
printf '%s\n' "$store/objects" >.git/objects/info/alternates
printf '[user]\n\tname = Reprobot\n\temail = reprobot@localhost\n' >>.git/config
printf '%s\n' "$base" >.git/refs/heads/main
if [ -n "$tags" ]; then printf %s "$tags" >.git/packed-refs; fi
if [ -n "$shallow" ]; then printf %s "$shallow" >.git/shallow; fi
if [ -n "$differs" ]; then git reset --quiet --intent-to-add; fi

printf '\n%s\n' "$PATH"

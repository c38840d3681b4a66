# After set-up: ignore whatever it generated, and note what the snapshot holds.
#
# Given: held.

# Or every checkout would read again the files that set-up touched, or that were too new to trust.
ours update-index -q --refresh >/dev/null || true

generated=$(
  ours ls-files -z --others --directory --no-empty-directory --exclude-standard |
    tr '\n\0' '?\n' | sed 's/[][*\\ ]/\\&/g; s|^|/|'
)
printf '%s\n' "$generated" >>"$store/info/exclude"
printf %s "$held" >"$store/held"

# Write the contents of $blobs to a file in the store, for the host to read.

printf %s "$blobs" | ours cat-file --batch >"$store/export"

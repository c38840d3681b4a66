# Unpack the named Debian packages under $HOME/system, with whatever they need that is missing.
set -e -o pipefail
if ! command -v apt-get >/dev/null || ! command -v dpkg-deb >/dev/null; then
  echo "\`system_packages\` needs apt, and this sandbox has none. Use a machine or an image with" \
    "Debian or Ubuntu; or install $* there and take the setting out of .github/reprobot.yml."
  exit 1
fi
shopt -s nullglob
system=$HOME/system root=$HOME/system/root state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial "$system/bin" "$root"/usr/{bin,sbin,lib}
ln -s usr/bin usr/sbin usr/lib "$root"

# The system's own hooks expect root.
printf '#clear %s;\n' APT::Update::{Pre-Invoke,Post-Invoke,Post-Invoke-Success} >"$state/conf"
apt() {
  apt-get -qq -c "$state/conf" -o Dir::State="$state" -o Dir::State::status=/var/lib/dpkg/status \
    -o Dir::Cache="$state" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
    -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "$@"
}
missing=()
for package; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) || true
  [ "$status" = installed ] || missing+=("$package")
done
if [ "${#missing[@]}" != 0 ]; then
  apt update || true  # a source that is down matters only if it has one of these packages
  apt install --yes --download-only --no-install-recommends "${missing[@]}" || {
    echo "apt cannot fetch ${missing[*]}. Check \`system_packages\` in .github/reprobot.yml."
    exit 1
  }
fi
for archive in "$state"/archives/*.deb; do
  # The C library has to match the system's loader.
  case ${archive##*/} in libc6_*) continue ;; esac
  dpkg-deb --fsys-tarfile "$archive" | tar -x -C "$root" --keep-directory-symlink --no-same-owner
done
rm -rf "$root"/usr/share/{doc,man,info}

# A link's target may have been unpacked here, or be installed already.
find "$root/usr" -type l -print0 | while IFS= read -r -d '' link; do
  target=$(readlink "$link")
  [[ $target = /* ]] || target=$(realpath -ms "$(dirname "${link#"$root"}")/$target")
  if [ -e "$root$target" ]; then ln -sfn "$root$target" "$link"; else ln -sfn "$target" "$link"; fi
done
find "$root/usr" -type f -name '*.pc' -exec sed -i -E "s#(=|-I|-L)/usr#\1$root/usr#g" {} +
# Variables are set before the architecture is known.
for folder in "$root"/usr/{lib,include}/*-linux-gnu*; do
  ln -sfn "$folder" "$system/$(basename "$(dirname "$folder")")"
done
# Debian keeps PostgreSQL's programs off PATH, behind wrappers that need a cluster made by root.
for program in {,"$root"}/usr/lib/postgresql/*/bin/*; do ln -sf "$program" "$system/bin"; done

# Runs `composer install`, and uses the machine's PHPUnit if that installs none. Goes on without the
# registry only if it cannot be reached, and the project itself requires no package.
set -eu -o pipefail
log=$(mktemp)

install() { composer install --no-interaction --no-progress "$@" 2>&1 | tee "$log"; }
# Composer breaks its messages into lines, even inside a word.
said() { tr -d ' \n' <"$log" | grep -E "$1" >/dev/null; }
packages() {
  php -r '$names = array_keys(json_decode(file_get_contents("composer.json"), true)[$argv[1]] ?? []);
    foreach (preg_grep("~/~", $names) as $name) echo "the package $name\n";' "$1"
}

phpunit=$(type -P phpunit) || true
# An extension is often for one adapter, whose tests then skip themselves or fail on base too.
if ! { install || { said 'requires?(PHPextension)?ext-' && install '--ignore-platform-req=ext-*'; }; }; then
  said 'curlerror(5|6|7|28|56)while|getaddrinfo|Connectionrefused|Networkisunreachable|CannotconnecttoHTTPSserver'
  [ -z "$(packages require)" ] && [ -n "$phpunit" ] || exit 1
  echo "The registry cannot be reached. Trying the machine's own PHPUnit."
  composer dump-autoload --no-interaction --no-scripts --dev
  version=$("$phpunit" --version | grep -oE '[0-9]+(\.[0-9]+)+')
  packages require-dev | sed "s|phpunit/phpunit\$|& (the machine's $version was used)|" >>"$HOME/.reprobot-missing"
fi

bin=$(composer config bin-dir)
[ -n "$phpunit" ] && [ ! -e "$bin/phpunit" ] || exit 0
mkdir -p "$bin"
# As Composer's own does, it loads the project's classes.
cat >"$bin/phpunit" <<PHP
#!/usr/bin/env php
<?php
require '$(composer config --absolute vendor-dir)/autoload.php';
require '$phpunit';
PHP
chmod +x "$bin/phpunit"

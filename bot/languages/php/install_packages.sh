# Runs `composer install`. Only if the registry cannot be reached, and the project itself requires
# no package, makes do with the machine's PHPUnit.
set -u -o pipefail
log=$(mktemp)
composer install --no-interaction --no-progress 2>&1 | tee "$log" && exit
# Composer breaks its messages into lines, even inside a word.
unreachable='curlerror(5|6|7|28|56)while|getaddrinfo|Connectionrefused|Networkisunreachable|CannotconnecttoHTTPSserver'
tr -d ' \n' <"$log" | grep -E "$unreachable" >/dev/null || exit 1

packages() {
  php -r '$names = array_keys(json_decode(file_get_contents("composer.json"), true)[$argv[1]] ?? []);
    foreach (preg_grep("~/~", $names) as $name) echo "the package $name\n";' "$1"
}
[ -z "$(packages require)" ] && phpunit=$(type -P phpunit) || exit 1
echo "The registry cannot be reached. Trying the machine's own PHPUnit."
set -e
composer dump-autoload --no-interaction --no-scripts --dev
bin=$(composer config bin-dir)
mkdir -p "$bin"
# As Composer's own does, it loads the project's classes.
cat >"$bin/phpunit" <<PHP
#!/usr/bin/env php
<?php
require '$(composer config --absolute vendor-dir)/autoload.php';
require '$phpunit';
PHP
chmod +x "$bin/phpunit"
version=$("$bin/phpunit" --version | grep -oE '[0-9]+(\.[0-9]+)+')
packages require-dev | sed "s|phpunit/phpunit\$|& (the machine's $version was used)|" >>"$HOME/.reprobot-missing"

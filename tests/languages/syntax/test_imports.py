import pytest

from bot.languages.base.grammar import FileIndex
from bot.languages.syntax import resolve_import

LISTED = """
    src/app/__init__.py src/app/core.py src/app/json.py src/app/db/__init__.py src/app/db/pool.py
    index.js web/a.ts web/parts/index.tsx
    go.mod store/a.go store/b.go store/a_test.go errors/e.go
    my-lib/src/lib.rs my-lib/src/net.rs my-lib/src/net/tcp.rs my-lib/src/fs/mod.rs
    my-lib/src/cabin/door/lock.rs
    main/java/com/x/A.java main/java/com/x/B.java include/x/api.h one/config.h two/config.h
    lib/shop/json.rb src/Cart/Item.php
"""
FILES = FileIndex(LISTED.split())


@pytest.mark.parametrize(
    ("importer", "spec", "expected"),
    [
        ("tests/t.py", "app.core.run", "src/app/core.py"),
        ("tests/t.py", "app.db", "src/app/db/__init__.py"),
        ("src/app/core.py", "json", ""),
        ("src/app/core.py", ".json", "src/app/json.py"),
        ("src/app/core.py", ".VERSION", "src/app/__init__.py"),
        ("src/app/db/pool.py", "..core.run", "src/app/core.py"),
        ("test/t.js", "..", "index.js"),
        ("web/b.ts", "./a.js", "web/a.ts"),
        ("web/b.ts", "./parts", "web/parts/index.tsx"),
        ("web/b.ts", "@/parts", "web/parts/index.tsx"),
        ("web/b.ts", "a", ""),
        ("cmd/main.go", "example.com/m/store", "store/a.go store/b.go"),
        ("cmd/main.go", "errors", ""),
        ("my-lib/src/lib.rs", "self::fs", "my-lib/src/fs/mod.rs"),
        ("my-lib/src/net.rs", "tcp::Stream", "my-lib/src/net/tcp.rs"),
        ("my-lib/src/fs/mod.rs", "crate::net::tcp::Stream", "my-lib/src/net/tcp.rs"),
        ("my-lib/src/net/tcp.rs", "super::Address", "my-lib/src/net.rs"),
        ("cli/src/main.rs", "my_lib::net", "my-lib/src/net.rs"),
        ("my-lib/src/net.rs", "std::fs", ""),
        ("my-lib/src/cabin/door.rs", "self::lock", "my-lib/src/cabin/door/lock.rs"),
        ("test/T.java", "com.x.A.member", "main/java/com/x/A.java"),
        ("test/T.java", "com.x", "main/java/com/x/A.java main/java/com/x/B.java"),
        ("two/deep/a.c", "config.h", "two/config.h"),
        ("one/a.cpp", "x/api.h", "include/x/api.h"),
        ("one/a.c", "stdio.h", ""),
        ("test/a_test.rb", "shop/json", "lib/shop/json.rb"),
        ("lib/shop.rb", "./shop/json", "lib/shop/json.rb"),
        ("lib/shop.rb", "json", ""),
        ("tests/A.php", "Shop\\Cart\\Item", "src/Cart/Item.php"),
        ("tests/A.php", "Other\\Item", ""),
        ("a.ex", "index.js", ""),
    ],
)
def test_an_import_leads_to_the_repositorys_own_files(importer, spec, expected):
    assert resolve_import(importer, spec, FILES) == expected.split()

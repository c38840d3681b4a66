import pytest

from bot.github.images import is_githubs

API = "https://api.github.com"


@pytest.mark.parametrize(
    ("link", "api", "allowed"),
    [
        ("https://private-user-images.githubusercontent.com/1/a.png?jwt=x", API, True),
        ("https://git.example.org/storage/a", "https://git.example.org/api/v3", True),
        ("http://camo.githubusercontent.com/a", API, False),
        ("https://githubusercontent.com.example.org/a", API, False),
        ("https://api.github.com@example.org/a", API, False),
        ("https://[bad/a", API, False),
        ("/relative.png", API, False),
    ],
)
def test_only_githubs_own_hosts_are_fetched_from(link, api, allowed):
    assert is_githubs(link, api) == allowed

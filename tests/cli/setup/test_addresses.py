import pytest

from bot.cli.setup.addresses import github_site, public_url
from bot.github.setup import Proposal, api_url

DOT_COM, ENTERPRISE = "https://github.com", "https://git.example.org"


@pytest.mark.parametrize(
    ("typed", "site", "api"),
    [
        ("www.GitHub.com/acme", DOT_COM, "https://api.github.com"),
        ("https://api.github.com", DOT_COM, "https://api.github.com"),
        ("acme.ghe.com", "https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.org/api/v3/", ENTERPRISE, f"{ENTERPRISE}/api/v3"),
    ],
)
def test_any_address_on_a_github_gives_its_site_and_its_api(typed, site, api):
    assert (github_site(typed), api_url(site)) == (site, api)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("Bot.Example.org/", "https://bot.example.org"),
        ("https://example.org:8443/bot/webhook/", "https://example.org:8443/bot"),
        ("bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_a_public_url_is_normalised(typed, url):
    assert public_url(typed, DOT_COM) == url


@pytest.mark.parametrize(
    "typed", ["", "two words", "ftp://a.org", "a.org:port", "a.org:70000", "a..org", "a.org;b"]
)
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(ValueError, match="not a web address"):
        public_url(typed, DOT_COM)


@pytest.mark.parametrize("typed", ["localhost.", "a.localhost:1", "127.1", "[::1]", "0.0.0.0"])
def test_no_github_reaches_loopback(typed):
    with pytest.raises(ValueError, match="cannot reach"):
        public_url(typed, ENTERPRISE)


@pytest.mark.parametrize("typed", ["192.168.1.2", "100.64.0.1", "[fd00::1]", "box", "box.local"])
def test_only_an_enterprise_server_reaches_a_private_address(typed):
    assert public_url(typed, ENTERPRISE) == f"https://{typed}"
    with pytest.raises(ValueError, match="cannot reach"):
        public_url(typed, DOT_COM)


def test_the_name_that_is_suggested_fits():
    name = Proposal(DOT_COM, "a" * 39, "https://a.org").manifest("https://a.org")["name"]
    assert name == "Reprobot " + "a" * 25

import pytest

from standins.github.api.lfs import MEDIA_TYPE
from tests.standins.github.test_api import Scene, staged


@pytest.fixture
def api(tmp_path):
    with staged(tmp_path) as stage:
        yield Scene(*stage)


def test_a_batch_is_answered_only_when_it_is_allowed_and_well_formed(api):
    api.repo.store_lfs(b"large")
    (oid,) = api.repo.lfs

    def ask(token=api.token, accept=MEDIA_TYPE, count=1):
        return api.http.post(
            f"{api.repo.clone_url}/info/lfs/objects/batch",
            json={"operation": "download", "objects": [{"oid": oid, "size": 5}] * count},
            headers={"accept": accept, "content-type": MEDIA_TYPE},
            auth=token and ("x-access-token", token),
        )

    stranger = Scene(api.github, api.http).token
    refused = [ask(token=None), ask(token=stranger), ask(accept="*/*"), ask(count=101)]
    assert [each.status_code for each in refused] == [401, 404, 406, 413]
    link = ask().json()["objects"][0]["actions"]["download"]["href"]
    assert not link.startswith(f"{api.github.url}/")
    assert api.http.get(link).content == b"large"

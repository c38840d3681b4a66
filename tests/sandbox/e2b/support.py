from sandbox import CLOSED
from sandbox.e2b import E2BProvider
from sandbox.retry import RetryPolicy

CREATE = "POST /v2/sandboxes"
QUICK = RetryPolicy(minutes=1, first_wait=0.001, longest_wait=0.01)


def connect(cloud, key=None, retry=QUICK, **options):
    urls = {"api_url": cloud.url, "sandbox_url": cloud.url}
    return E2BProvider(key or cloud.api_key, retry=retry, **urls, **options)


async def start_and_stop(provider, network=CLOSED, **options):
    async with provider.start(network, **options):
        pass

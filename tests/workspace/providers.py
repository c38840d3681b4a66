"""The real unconfined provider, wrapped to record its calls."""

from contextlib import asynccontextmanager

from sandbox.unconfined import UnconfinedProvider


class WatchedProvider(UnconfinedProvider):
    def __init__(self, root):
        super().__init__(root)
        self.networks = []
        self.calls = []
        self.uploaded = 0
        self.alive = 0

    @asynccontextmanager
    async def start(self, network, **options):
        self.networks.append(network)
        async with super().start(network, **options) as sandbox:
            self.alive += 1
            try:
                yield _Watched(sandbox, self)
            finally:
                self.alive -= 1


class _Watched:
    def __init__(self, sandbox, provider):
        self.home = sandbox.home
        self._sandbox, self._provider = sandbox, provider

    def __getattr__(self, name):
        self._provider.calls.append(name)
        return getattr(self._sandbox, name)

    async def write(self, path, data):
        self._provider.calls.append("write")
        self._provider.uploaded += len(data)
        await self._sandbox.write(path, data)


async def shell(checkout, command):
    result = await checkout.run(f"set -e\n{command}", timeout=60)
    assert result.exit_code == 0, result.output
    return result.output.strip()

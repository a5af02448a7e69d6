import asyncio
import inspect
import subprocess


async def eventually(probe, timeout=90, *, pause=0.05):
    """Return the first truthy answer of `probe`, which may be async.

    An async probe asks a server, so it is asked less often as the wait goes on, and leaves the cores to what it awaits.
    """
    async with asyncio.timeout(timeout):
        while True:
            answer = probe()
            if costly := inspect.isawaitable(answer):
                answer = await answer
            if answer:
                return answer
            await asyncio.sleep(pause)
            if costly and pause < 0.2:
                pause *= 1.25


def manifest(kind, name, namespace=None, **content):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **content}


def is_alive(pid):
    """A zombie is dead, however long its new parent takes to notice."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")

"""A real Kubernetes control plane on loopback, which needs neither root nor containers."""

import asyncio
import contextlib
import json
import os
import secrets
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from paddock.kube.client import Kube
from paddock.kube.errors import AlreadyExists, KubeError
from paddock.kube.kinds import SERVICE_ACCOUNTS
from paddock.kube.kubeconfig import load_config
from paddock.kube.meta import Json
from paddock.sandbox import applying, components
from paddock.sandbox.binaries import ensure_binaries
from paddock.sandbox.certificate import write_loopback_certificate
from paddock.sandbox.errors import SandboxError
from paddock.sandbox.processes import Child, ProcessGroup

TOKEN_SECONDS = 30 * 24 * 3600


class ControlPlane:
    """etcd, the API server, the controller manager and the scheduler.

    `crds` are applied before the controller manager starts, since its garbage collector looks for new kinds only
    twice a minute. A node is marked after `node_grace` seconds of silence, and pods that do not say otherwise are
    evicted from it `toleration` seconds later. `extra_controllers` are named like "deployment" and "replicaset".
    `env` adds to the environment of each program.
    """

    bin: Path
    url: str
    certificate: Path
    kubeconfig: Path
    kube: Kube

    def __init__(
        self,
        *,
        crds: Iterable[Json] = (),
        node_grace: float = 40.0,
        toleration: int = 300,
        extra_controllers: Sequence[str] = (),
        api_server_flags: Sequence[str] = (),
        binaries: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._crds = list(crds)
        self._toleration = toleration
        self._extra_flags = api_server_flags
        self._manager_flags = components.controller_manager(node_grace, extra_controllers)
        self._binaries = binaries
        # Nothing is inherited, so that no proxy or ETCD_ setting meant for something else applies.
        self._env = {"GOGC": "200", "ETCD_UNSUPPORTED_ARCH": "arm64", **(env or {})}
        self._running: dict[str, Child] = {}

    async def __aenter__(self) -> Self:
        self.bin = await ensure_binaries(self._binaries)
        async with contextlib.AsyncExitStack() as stack:
            self._group = stack.enter_context(contextlib.closing(ProcessGroup(in_memory=True)))
            self._port = self._group.reserve_port()
            self._write_credentials()
            self.kube = await stack.enter_async_context(Kube(load_config(self.kubeconfig)))
            await self._start()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def _write_credentials(self) -> None:
        folder, token = self._group.folder, secrets.token_hex(16)
        self.url = f"https://127.0.0.1:{self._port}"
        self.certificate = folder / components.CERTIFICATE
        write_loopback_certificate(self.certificate, folder / components.KEY)
        (folder / components.TOKENS).write_text(f"{token},admin,admin,system:masters\n")
        self.kubeconfig = self._write_kubeconfig(components.KUBECONFIG, self.url, token, "default")

    async def _start(self) -> None:
        etcd = self._spawn("etcd", components.etcd())
        await etcd.until(lambda: asyncio.to_thread((self._group.folder / components.ETCD_SOCKET).exists))
        await self._start_api_server()
        self._spawn("kube-scheduler", components.scheduler())
        await self.apply(self._crds)
        manager = self._spawn("kube-controller-manager", self._manager_flags)
        await manager.until(lambda: self._answers(SERVICE_ACCOUNTS.path("default", "default")))

    async def _start_api_server(self) -> None:
        server = self._spawn(
            "kube-apiserver", [*components.api_server(self._port, self._toleration), *self._extra_flags]
        )
        await server.until(lambda: self._answers("/readyz"))

    def _spawn(self, program: str, flags: list[str]) -> Child:
        self._running[program] = self._group.spawn(program, self.bin / program, *flags, env=self._env)
        return self._running[program]

    async def _answers(self, path: str) -> bool:
        self.check()
        try:
            await self.kube.send("GET", path)
        except KubeError:
            return False
        return True

    def check(self) -> None:
        """Raise SandboxError, quoting its log, if one of the programs has ended."""
        for child in self._running.values():
            child.check()

    async def restart_api_server(self) -> None:
        """Kill it, start it on the same port, and wait until it is ready.

        The scheduler restarts too. Its watches would back off, and meanwhile it would bind pods to nodes that are gone.
        """
        for program in ("kube-apiserver", "kube-scheduler"):
            self._running.pop(program).kill()
        await self._start_api_server()
        self._spawn("kube-scheduler", components.scheduler())

    async def apply(self, documents: Iterable[Json]) -> list[Json]:
        """Apply each in turn on the server's side, and return them as stored."""
        return [await applying.apply(self.kube, document) for document in documents]

    async def kubeconfig_for(self, namespace: str, service_account: str, *, server: str | None = None) -> Path:
        """A kubeconfig with only that account's rights. The account and its namespace are made if they are missing."""
        with contextlib.suppress(AlreadyExists):
            await self.kube.create(applying.NAMESPACES, applying.NAMESPACES.manifest({"name": namespace}))
        await applying.ensure_account(self.kube, namespace, service_account)
        path = SERVICE_ACCOUNTS.path(namespace, service_account, "token")
        reply = await self.kube.json("POST", path, {"spec": {"expirationSeconds": TOKEN_SECONDS}})
        name = f"kubeconfig-{secrets.token_hex(4)}"
        return self._write_kubeconfig(name, server or self.url, reply["status"]["token"], namespace)

    def _write_kubeconfig(self, name: str, server: str, token: str, namespace: str) -> Path:
        cluster = {"server": server, "certificate-authority": str(self.certificate)}
        context = {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}
        content = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": context}],
        }
        path = self._group.folder / name
        path.touch(mode=0o600)
        path.write_text(json.dumps(content, indent=2))
        return path

    async def kubectl(self, *args: str | Path, stdin: str = "") -> str:
        """Run kubectl as the administrator and return what it prints. Raises SandboxError with its complaint."""
        env = os.environ | {"KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self._group.folder / "cache")}
        process = await asyncio.create_subprocess_exec(
            self.bin / "kubectl", *args, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        try:
            output, complaint = await process.communicate(stdin.encode())
        finally:
            if process.returncode is None:
                process.kill()
        if process.returncode:
            raise SandboxError(f"kubectl failed: {complaint.decode().strip()}")
        return output.decode()

"""A throwaway control plane: etcd and kube-apiserver, and on request kube-scheduler and kube-controller-manager."""

import json
import math
import os
import secrets
import signal
import ssl
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from workbench.api.policy.layout import without_foreign_args
from workbench.lab.client import Client
from workbench.lab.processes import LOOPBACK, Binaries, LabError, Processes, free_port
from workbench.model.schema import Manifest

SCHEDULER, MANAGER = "kube-scheduler", "kube-controller-manager"

_CONTROLLERS = """cronjob daemonset deployment disruption ephemeral-volume garbagecollector horizontalpodautoscaling
    job namespace nodelifecycle persistentvolume-binder podgc replicaset replicationcontroller resourcequota
    statefulset ttl-after-finished"""
_LEASE = ("Lease", "kube-system", SCHEDULER)
_RETRY = 0.4
_LONGEST_RETRY = 2.2 * _RETRY  # with client-go's jitter
_QUEUE_LOGS = "--vmodule=scheduling_queue=5,active_queue=5,backoff_queue=5"


class ControlPlane:
    """A context manager. It listens on loopback only, and leaves no process or file behind.

    Parameters
    ----------
    release
        Such as ``"1.34"``.
    binaries
        The folder that has the programs. The default is PATH.
    flags
        For kube-apiserver, such as its feature gates.

    Attributes
    ----------
    client
        For its API server.
    kubeconfig
        A file for ``kubectl --kubeconfig``.
    versions
        Of each program that it has started.
    """

    client: Client
    kubeconfig: Path

    def __init__(
        self, release: str = "1.34", *, binaries: str | os.PathLike[str] | None = None, flags: Sequence[str] = ()
    ) -> None:
        self._flags = flags
        self._binaries = Binaries(release, binaries)
        self.versions = self._binaries.check("kube-apiserver", "etcd")

    def __enter__(self) -> Self:
        self.processes = Processes()
        try:
            self._start_api_server()
        except BaseException:
            self.processes.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.processes.close()
        self.client.close()

    def _start(self, name: str, *arguments: str) -> None:
        if name not in self.versions:
            self.versions |= self._binaries.check(name)
        self.processes.start(self._binaries.path(name), *arguments)

    def _write(self, name: str, text: str) -> Path:
        path = self.processes.folder / name
        path.touch(0o600)
        path.write_text(text, encoding="utf-8")
        return path

    def _start_api_server(self) -> None:
        port = free_port()
        # etcd asks for no token, so it has sockets in our private folder. It wants their names to look like addresses.
        store, peer = "unix://store:1", "unix://peer:2"
        token = secrets.token_hex(32)
        self._write("tokens.csv", f"{token},admin,1,system:masters\n")
        self._start(
            *("etcd", "--data-dir=etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}"),
            *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
            *(f"--initial-cluster=default={peer}", "--heartbeat-interval=20", "--election-timeout=100"),
        )
        # These would want service accounts, kubelets or further controllers, or would turn away a dump's pods.
        unwanted = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"
        self._start(
            *("kube-apiserver", f"--etcd-servers={store}", f"--secure-port={port}", "--cert-dir=certs"),
            *(f"--bind-address={LOOPBACK}", f"--advertise-address={LOOPBACK}", "--endpoint-reconciler-type=none"),
            *("--token-auth-file=tokens.csv", "--anonymous-auth=false", "--allow-privileged"),
            # It insists on a key for service accounts. The one that it makes for its own certificate will do.
            *(f"--service-account-{use}-file=certs/apiserver.key" for use in ("key", "signing-key")),
            *("--service-account-issuer=https://localhost", "--service-cluster-ip-range=10.0.0.0/16"),
            # Up to 1.25 only an Event names a victim, and those are read when the run is over.
            *("--event-ttl=48h", "--enable-admission-plugins=PodNodeSelector"),
            f"--disable-admission-plugins={unwanted}{',PodSecurity' * (self._binaries.minor >= 22)}",
            *self._flags,
        )
        certificate = self.processes.folder / "certs" / "apiserver.crt"
        self.processes.wait("kube-apiserver", lambda: self._connect(port, token, certificate), every=0.1)
        cluster = {"server": f"https://{LOOPBACK}:{port}", "certificate-authority": str(certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }
        self.kubeconfig = self._write("kubeconfig", json.dumps(kubeconfig))

    def _connect(self, port: int, token: str, certificate: Path) -> bool:
        try:
            self.client = Client(port, token, certificate)
        except (FileNotFoundError, ssl.SSLError):
            return False
        try:
            for path in ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"):
                self.client.request("GET", path)
        except LabError:
            self.client.close()
            return False
        return True

    def start_controllers(self, *, heartbeats: bool = False) -> None:
        """Start kube-controller-manager, and return once its controllers are at work.

        Unless it is to expect ``heartbeats``, a node's conditions are whatever was last written.
        """
        minor = self._binaries.minor
        names = [*_CONTROLLERS.split(), *["taint-eviction-controller"] * (minor >= 29)]
        names += ["resourceclaim-controller"] * (minor >= 34)
        self._start(
            *(MANAGER, f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", f"--controllers={','.join(names)}"),
            *("--secure-port=0", *["--port=0"] * (minor < 24), "--flex-volume-plugin-dir=volume-plugins"),
            *(() if heartbeats else ("--node-monitor-grace-period=8760h", "--node-startup-grace-period=8760h")),
        )
        log = self.processes.log(MANAGER)
        self.processes.wait(MANAGER, lambda: b"Proceeding to collect garbage" in log.read_bytes(), every=0.1)

    def start_scheduler(self, config: Manifest, flags: Sequence[str] = (), *, moves: bool = True) -> None:
        """Start kube-scheduler. It fills its cache and queue, but tries no pod until `release_scheduler`.

        ``config`` and ``flags`` are a policy's. With ``moves``, it logs each entry into a queue.
        """
        self.client.create(
            {
                "kind": "Lease",
                "metadata": {"namespace": _LEASE[1], "name": _LEASE[2]},
                "spec": {"holderIdentity": "lab", "leaseDurationSeconds": 2**30},
            }
        )
        own = self._write("scheduler.json", json.dumps(self._confined(config)))
        self._start(SCHEDULER, f"--config={own}", "--secure-port=0", "-v=3", *[_QUEUE_LOGS] * moves, *flags)

    def _confined(self, config: Manifest) -> Manifest:
        """The configuration, with nothing in it that could reach or serve anyone else."""
        kept = "apiVersion kind parallelism percentageOfNodesToScore podInitialBackoffSeconds podMaxBackoffSeconds"
        confined = {name: config[name] for name in kept.split() if name in config}
        confined["profiles"] = [without_foreign_args(each) for each in config.get("profiles", ())]
        limits = {name: value for name, value in config.get("clientConnection", {}).items() if name in ("qps", "burst")}
        confined["clientConnection"] = {**limits, "kubeconfig": str(self.kubeconfig)}
        confined["leaderElection"] = {
            "leaderElect": True,
            "resourceLock": "leases",
            "leaseDuration": "8760h",
            "renewDeadline": "1h",
            "retryPeriod": f"{_RETRY}s",
        }
        if self._binaries.minor < 23:
            # Given a configuration file, these releases insist on serving metrics, by default on every interface.
            address = f"{LOOPBACK}:{free_port()}"
            confined |= {"healthzBindAddress": address, "metricsBindAddress": address, "enableProfiling": False}
        return confined

    def release_scheduler(self, second_of_minute: int | None = None) -> float:
        """Let the scheduler begin, at a whole second of the wall clock. Returns that time.

        Its timers count from when it becomes the leader, except that from 1.33 the backoff flush follows the wall
        clock. So we freeze it until its next try at the lease is overdue, give up the lease, and thaw it on the second.
        """
        log = self.processes.log(SCHEDULER)
        self.processes.wait(SCHEDULER, lambda: b"to acquire leader lease" in log.read_bytes().lower(), every=0.05)
        time.sleep(_RETRY / 4)
        if second_of_minute is not None:
            time.sleep((second_of_minute - 2 * _LONGEST_RETRY - time.time()) % 60)
        self.processes.signal(SCHEDULER, signal.SIGSTOP)
        self.client.delete(_LEASE)
        second = math.ceil(time.time() + _LONGEST_RETRY)
        second += 0 if second_of_minute is None else (second_of_minute - second) % 60
        time.sleep(max(0, second - time.time()))
        self.processes.signal(SCHEDULER, signal.SIGCONT)
        return float(second)

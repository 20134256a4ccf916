"""A small client for the lab's own API server. It reads no kubeconfig and knows no proxy."""

import json
import ssl
import threading
import time
from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from workbench.lab.processes import LOOPBACK, LabError
from workbench.model.kinds import Key, key_of
from workbench.model.schema import Manifest

_IDLE = 30  # The server hangs up on a connection that has been idle for 90 s.


class Refusal(LabError):
    """The API server said no."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Client:
    """Creates, reads, patches, deletes and watches objects. Threads may share one."""

    def __init__(self, port: int, token: str, certificate: Path) -> None:
        self._port, self._token = port, token
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.load_verify_locations(certificate)
        self._connections: dict[int, tuple[HTTPSConnection, float]] = {}
        self.dropped: set[str] = set()
        """What the server said of the fields that its release does not know."""

    def create(self, manifest: Manifest) -> Manifest:
        """The object is sent in the version that the server prefers for its kind."""
        kind, namespace, _ = key_of(manifest)
        path = self._path((kind, namespace, ""))
        return self.request("POST", path, {**manifest, "apiVersion": self._kinds[kind][0]})

    def serves(self, kind: str) -> bool:
        return kind in self._kinds

    def get(self, key: Key) -> Manifest:
        return self.request("GET", self._path(key))

    def items(self, kind: str) -> list[Manifest]:
        return list(self.request("GET", self._path((kind, "", "")))["items"])

    def patch(self, key: Key, merge: Manifest, subresource: str = "") -> Manifest:
        return self.request("PATCH", f"{self._path(key)}/{subresource}".rstrip("/"), merge)

    def delete(self, key: Key, *, grace: int = 0, uid: str | None = None) -> None:
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background", "preconditions": {"uid": uid}}
        self.request("DELETE", self._path(key), options)

    def watch(self, kind: str) -> Iterator[tuple[str, Manifest]]:
        """Each object that exists, as ``ADDED``, and then each change, for as long as the server lives."""
        known: dict[str, Manifest] = {}
        while True:
            # The server keeps only a short history. After a gap, a new list shows what changed meanwhile.
            listed = self.request("GET", self._path((kind, "", "")))
            present = {each["metadata"]["uid"]: {**each, "kind": kind} for each in listed["items"]}
            missed = [("DELETED", each) for uid, each in known.items() if uid not in present]
            for uid, each in present.items():
                if uid not in known or _version(known[uid]) != _version(each):
                    missed.append(("MODIFIED" if uid in known else "ADDED", each))
            for change, manifest in chain(missed, self._changes(kind, _version(listed))):
                known[manifest["metadata"]["uid"]] = manifest
                if change == "DELETED":
                    del known[manifest["metadata"]["uid"]]
                yield change, manifest

    def _changes(self, kind: str, version: str) -> Iterator[tuple[str, Manifest]]:
        """Those after a version, until the server no longer has the next."""
        while True:
            connection = HTTPSConnection(LOOPBACK, self._port, context=self._tls)
            try:
                path = f"{self._path((kind, '', ''))}?watch=true&allowWatchBookmarks=true&resourceVersion={version}"
                for line in self._send(connection, "GET", path, None):
                    event = json.loads(line)
                    if event.get("type", "ERROR") == "ERROR":
                        if (status := event.get("object", event)).get("code") == HTTPStatus.GONE:
                            return
                        raise LabError(f"the watch of each {kind} broke: {status['message']}")
                    version = _version(event["object"])
                    if event["type"] != "BOOKMARK":
                        yield event["type"], event["object"]
            finally:
                connection.close()

    def request(self, method: str, path: str, body: Manifest | None = None) -> Manifest:
        connection = self._connection()
        try:
            response = self._send(connection, method, path, body)
            data = response.read()
        except (OSError, HTTPException) as error:
            connection.close()
            raise LabError(f"the API server does not answer: {error}") from None
        is_json = "json" in response.getheader("Content-Type", "")
        answer: Manifest = json.loads(data) if is_json else {"message": data.decode(errors="replace")}
        if response.status >= 300:
            raise Refusal(response.status, answer.get("message", response.reason))
        for warning in response.headers.get_all("Warning", ()):
            if "unknown field" in warning:
                self.dropped.add(json.loads(warning.split(" ", 2)[2]))
        return answer

    def close(self) -> None:
        for connection, _ in list(self._connections.values()):
            connection.close()

    def _connection(self) -> HTTPSConnection:
        thread, now = threading.get_ident(), time.monotonic()
        if thread not in self._connections:
            self._connections[thread] = HTTPSConnection(LOOPBACK, self._port, timeout=70, context=self._tls), now
        connection, used = self._connections[thread]
        if now - used > _IDLE:
            connection.close()
        self._connections[thread] = connection, now
        return connection

    def _send(self, connection: HTTPSConnection, method: str, path: str, body: Manifest | None) -> HTTPResponse:
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data = None if body is None else json.dumps(body, default=lambda moment: moment.isoformat()).encode()
        connection.request(method, path, data, {"Authorization": f"Bearer {self._token}", "Content-Type": form})
        return connection.getresponse()

    @cached_property
    def _kinds(self) -> dict[str, tuple[str, str, bool]]:
        """By kind: its API version, its plural, and whether it has a namespace."""
        groups = self.request("GET", "/apis")["groups"]
        kinds: dict[str, tuple[str, str, bool]] = {}
        for version in ("v1", *(each["groupVersion"] for group in groups for each in group["versions"])):
            for each in self.request("GET", _root(version))["resources"]:
                if "/" not in each["name"]:
                    kinds.setdefault(each["kind"], (version, each["name"], each["namespaced"]))
        return kinds

    def _path(self, key: Key) -> str:
        kind, namespace, name = key
        if kind not in self._kinds:
            raise Refusal(400, f"this release has no kind {kind}")
        version, plural, namespaced = self._kinds[kind]
        parts = [*(["namespaces", namespace] if namespaced and namespace else []), plural, *([name] if name else [])]
        return "/".join([_root(version), *(quote(part, safe="") for part in parts)])


def _root(version: str) -> str:
    return "/api/v1" if version == "v1" else f"/apis/{version}"


def _version(manifest: Manifest) -> str:
    return str(manifest["metadata"]["resourceVersion"])

import json
from itertools import islice

from workbench.lab.client import Client


def pod(uid, version):
    return {"metadata": {"uid": uid, "resourceVersion": version}}


def test_a_watch_that_fell_too_far_behind_lists_again_and_reports_what_it_missed(monkeypatch):
    lists = iter([[pod("same", "1"), pod("gone", "2"), pod("edited", "3")], [pod("same", "1"), pod("edited", "8")]])
    gap = {"type": "ERROR", "object": {"code": 410, "message": "too old resource version"}}
    streams = iter([[gap], [{"type": "ADDED", "object": pod("new", "10")}]])
    client = Client.__new__(Client)
    vars(client).update(_port=0, _tls=None, _kinds={"Pod": ("v1", "pods", True)})
    monkeypatch.setattr(client, "request", lambda *_: {"items": next(lists), "metadata": {"resourceVersion": "9"}})
    monkeypatch.setattr(client, "_send", lambda *_: map(json.dumps, next(streams)))
    seen = [(change, each["metadata"]["uid"]) for change, each in islice(client.watch("Pod"), 3, 6)]
    assert seen == [("DELETED", "gone"), ("MODIFIED", "edited"), ("ADDED", "new")]

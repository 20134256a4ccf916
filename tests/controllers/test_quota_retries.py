"""Skipping the retries that a quota is sure to refuse changes no result."""

import random

import pytest
from builders import create, delete, node, patch
from controllers.owners import job, play

import workbench as wb
from workbench.sim.controllers.quota_retries import QuotaRetries


@pytest.mark.parametrize("seed", range(6))
def test_each_pod_comes_when_it_would_with_every_retry_played(seed, monkeypatch):
    draw = random.Random(seed)
    quota = {"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": {"cpu": 5, "pods": 4}}}
    events = [patch(400.5, "ResourceQuota", "cap", spec={"hard": {"cpu": draw.choice([3, 9])}})]
    for number in range(12):
        pods = {"runtime": round(draw.uniform(30, 200), 3), "cpu": draw.randint(1, 3)}
        made = job(f"j{number}", pods, completions=draw.randint(1, 3), parallelism=draw.randint(1, 2))
        events.append(create(round(draw.uniform(0, 200), 3), made))
    events += [delete(300.5, "Job", "j3"), patch(500.5, "Job", "j4", spec={"parallelism": 3})]
    story = [node(cpu=16), quota], sorted(events, key=lambda each: each["at"])
    policy = wb.Policy.kubernetes(["1.34", "1.25"][seed % 2])
    quick = play(*story, policy=policy).pods
    monkeypatch.setattr(QuotaRetries, "_crowded", lambda retries: True)
    plain = play(*story, policy=policy).pods
    assert len(plain) > 12
    assert [each["app"] for each in quick.labels] == [each["app"] for each in plain.labels]
    assert quick.created.tolist() == pytest.approx(plain.created.tolist(), abs=0.1)

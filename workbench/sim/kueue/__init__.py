"""Kueue 0.19 as an admission rule.

`controller` follows its objects and its `workload`s, and `intake` says which Jobs and pods those are. `cycle` takes the
head of each `cluster_queue`, gives it `flavors` within the `quota`, and looks for victims by `classical` or `fair`
preemption. `pods_ready` and `past_usage` are waitForPodsReady and admission fair sharing.
"""

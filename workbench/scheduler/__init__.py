"""kube-scheduler, laid out as upstream's ``pkg/scheduler``.

Read ``queue/scheduling_queue.py`` first and ``schedule_one.py`` second. ``caching`` only saves time: without it,
the rest gives the same results. ``docs/upstream.md`` maps files and terms to upstream's.
"""

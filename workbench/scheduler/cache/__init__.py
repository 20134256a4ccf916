"""What the scheduler believes the cluster to be: its nodes as columns, the pods on them, and other objects.

Upstream: backend/cache.
"""

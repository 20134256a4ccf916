"""The three queues, and the rules that decide how pods move between them.

Upstream: backend/queue.
"""

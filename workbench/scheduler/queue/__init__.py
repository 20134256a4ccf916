"""The three queues and their rules. Nothing here knows of nodes."""

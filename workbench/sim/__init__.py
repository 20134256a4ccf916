"""The clock, the API server and the scheduler that runs on them. It names no plugin."""

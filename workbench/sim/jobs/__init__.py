"""Jobs, and the queue that stands in front of the scheduler.

`tracker` follows each `job`. `gatekeeper` holds jobs back until a rule names them. `queue` and `room` are what a rule
that is a plain function sees, and `rules` has the stock ones.
"""

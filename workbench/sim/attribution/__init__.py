"""Why pods waited: `room` judges, `observer` follows a run, and `ledger` adds up."""

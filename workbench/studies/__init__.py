"""Many runs: experiments, sweeps, reports and tuning."""

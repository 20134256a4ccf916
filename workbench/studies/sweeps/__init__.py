"""Many runs: a notebook, a function or a policy at every point of a grid."""

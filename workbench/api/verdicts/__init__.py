"""Whether each workload is well and, if it is not, why: in words and numbers."""

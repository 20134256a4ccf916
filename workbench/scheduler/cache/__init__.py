"""The cache of the scheduler: the columnar node table, the pods on it, and the other objects it watches."""

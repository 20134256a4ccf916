"""kube-scheduler, laid out as upstream's ``pkg/scheduler``."""

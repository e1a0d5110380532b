"""kube-scheduler's calls, one module a verb."""

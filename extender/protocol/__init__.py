"""kube-scheduler's extender protocol: request bodies to calls, and replies to bodies."""

"""A trace of jobs, run in virtual time through a model of kube-scheduler and the real engine."""

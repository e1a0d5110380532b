"""`make demo`: two jobs deadlock under kube-scheduler alone, and both finish with the extender."""

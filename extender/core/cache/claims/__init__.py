"""From the claims that a pod names to what it takes, and to where it can run."""

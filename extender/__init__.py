"""Gang scheduling for the stock kube-scheduler."""

__version__ = "0.2.0"

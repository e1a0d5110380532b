"""Victims, disruption budgets and evictions."""

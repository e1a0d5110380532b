"""Whose queue a pod is in, and what each queue has used."""

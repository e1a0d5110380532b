"""Where one pod can go."""

"""The one history that `replay --gang` prints and that the page of `--html` draws."""

"""The page of `replay --html` and `simulate --html`, and the history that it draws."""

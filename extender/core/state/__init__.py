"""All that is remembered, put together."""

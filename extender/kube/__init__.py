"""The API server: credentials, calls, and the list/watch contract."""

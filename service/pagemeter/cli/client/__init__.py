"""The commands that are clients of a server. They use only its public API."""

"""The routes for an admin key."""

"""Tells which lines are in a script that the networks lack, and reads them or marks them."""

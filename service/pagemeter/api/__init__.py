"""HTTP in and out. There is no SQL here, and no rule of billing."""

"""Start-up, wiring, shutdown and periodic maintenance."""

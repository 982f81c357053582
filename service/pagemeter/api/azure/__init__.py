"""Azure Document Intelligence's API, as a layer over jobs."""

"""Programs that print a generated document as a PDF. Each has its own habits."""

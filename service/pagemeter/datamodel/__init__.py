"""The types that all layers share. They import no library for PDFs, images or inference."""

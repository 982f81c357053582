"""The types that all layers share. They import no native library."""

"""Fields from a document tree. Every value is printed in the document, and says where."""

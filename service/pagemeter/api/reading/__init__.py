"""Reading a document, at once or as a job, and the free routes that take one."""

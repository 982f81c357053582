"""Reading in the background. A job is a charge, cut into batches that any worker may take.

service  submits, gets and cancels a job
worker   reads a batch, and closes the job after its last one
watcher  tells a process when a job closes
store    the rows of open jobs
"""

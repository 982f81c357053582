"""Reading in the background. A job is a charge, cut into batches that any worker may take.

store    the rows of open jobs
desk     submit, look at and cancel a job
worker   read a batch, and close the job after its last
"""

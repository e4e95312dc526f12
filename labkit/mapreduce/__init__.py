"""MapReduce on one machine. Start reading at `pipeline.py`, then follow a record:

split -> map_task -> buffer -> partition -> spill -> merge -> reduce_task
"""

"""The steps that every request and every job goes through.

admit      count, select pages, price, and open the charge
process    read the pages, once the document is validated
finalize   verify the pages and settle, or refund

`requests.py` runs them within one request. `jobs/` runs them across processes.
"""

"""The steps that every request and every job goes through.

admit      count, select pages, price, and open the charge
process    read the pages, once the document is validated, and write the searchable PDF
finalize   verify the pages and settle, or refund

`requests.py` runs them within one request. `jobs/` runs them across processes.
"""

"""The steps that every request and every job goes through.

admit      count, select pages, price, and open the charge
read       validate the document, read and verify its pages, and write the searchable PDF
reread     within that, have the model that the request names read what is left
extract    find the fields that the request asks for, once all of its pages are read
assemble   judge the pages as one document, and make the root of its tree to settle with
refund     give the price back if any of that fails

`requests.py` runs them within one request. `jobs/` runs them across processes.
"""

"""Changes that bring local-bigquery closer to BigQuery.

A correction replaces functions of local-bigquery, and adds to the lists of translation rules. It changes no function of
bqtools.
"""

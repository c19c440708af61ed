"""Talking to BigQuery: clients, jobs, tables and their errors."""

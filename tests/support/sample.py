"""Three real daily shards from Google's obfuscated GA4 sample. They are not part of the repository."""

from pathlib import Path

from google.cloud import bigquery

from tests.support.sandbox import Sandbox


def load_sample(bq: Sandbox, shared: Path, days=("20201230", "20201231", "20210101")) -> str:
    """Load the shards as `events_YYYYMMDD` and return the source id, which ends in `events_`."""
    parquet = bigquery.ParquetOptions()
    parquet.enable_list_inference = True
    config = bigquery.LoadJobConfig(source_format="PARQUET", parquet_options=parquet)
    for day in days:
        with (shared / "ga4" / "sample" / f"events_{day}.parquet").open("rb") as file:
            bq.client.load_table_from_file(file, bq.id(f"events_{day}"), job_config=config).result()
    return bq.id("events_")

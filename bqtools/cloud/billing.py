"""Tell whether a project has billing. One without is BigQuery's sandbox."""

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.explain import NO_BILLING, lacks_billing
from bqtools.cloud.jobs import run_repeatable

SANDBOX_EXPIRY_MS = 60 * 86_400_000
"""Every dataset in the sandbox has a default table expiry of at most this."""
# It reads no bytes, leaves nothing behind, and takes no right but that to start jobs.
_PROBE = "CREATE TEMP TABLE bqtools_billing (n INT64); INSERT INTO bqtools_billing (n) VALUES (1)"


def billing_problem(client: bigquery.Client) -> str | None:
    """Tries the DML that the sandbox refuses, since asking Cloud Billing would take another API and another role."""
    try:
        run_repeatable(client, _PROBE)
    except GoogleAPICallError as error:
        if not lacks_billing(error):
            raise
        return NO_BILLING
    return None

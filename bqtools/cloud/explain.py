"""Turn a failure of Google's libraries into one line that says what to do."""

import re

from google.api_core import exceptions as api
from google.auth import exceptions as auth
from requests import RequestException

from bqtools.library.routines import CONTENT_NAME

LOGIN = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
_MISSING_ROUTINE = re.compile(rf"(?is)(?=.*not found)(?=.*(?:function|procedure|routine)).*{CONTENT_NAME.pattern}")
_NOT_DEPLOYED = "That is a library routine: run `bqtools deploy`, or use the version of bqtools that deployed last."
NO_BILLING = (
    "The Google Cloud project has no billing account, so BigQuery runs it as a sandbox, which allows no DML and no "
    "scheduled queries and deletes tables after 60 days. No flow can run there. Link an account with `gcloud billing "
    "projects link PROJECT --billing-account ACCOUNT`, then remove the default expiry that the sandbox gave your "
    "datasets; `bqtools doctor` lists them."
)
# By Google's words, since a refusal inside a script arrives as the text of the script's own error.
_FIXES = {
    "Drive credentials": (
        "A table on Google Sheets needs the sheet shared with this account, and a login with the Drive scope: see "
        "docs/permissions.md."
    ),
    "service agent needs iam.serviceAccounts.getAccessToken": (
        "Grant service-PROJECT_NUMBER@gcp-sa-bigquerydatatransfer.iam.gserviceaccount.com "
        "roles/iam.serviceAccountTokenCreator on the schedule's service account."
    ),
}


def message_of(error: api.GoogleAPICallError) -> str:
    """BigQuery's own words, without the request and job that the client puts around them."""
    first = error.errors[0] if error.errors else None
    if isinstance(first, dict) and first.get("message"):
        return str(first["message"])
    return re.sub(r"^[A-Z]+ https?://\S+ ", "", str(error.message)).partition("\n\nLocation: ")[0]


def reason_of(error: BaseException) -> str | None:
    """BigQuery's code for a failure, such as `rateLimitExceeded`."""
    errors = error.errors if isinstance(error, api.GoogleAPICallError) else []
    return errors[0].get("reason") if errors and isinstance(errors[0], dict) else None


def lacks_billing(error: api.GoogleAPICallError) -> bool:
    words = message_of(error).lower()
    is_said = "billing has not been enabled" in words or "requires billing to be enabled" in words
    return is_said or reason_of(error) == "billingNotEnabled"


def is_api_disabled(error: BaseException) -> bool:
    return isinstance(error, api.Forbidden) and "has not been used" in message_of(error)


def explain(error: BaseException) -> str | None:
    """None for an error that is not about reaching or using Google's APIs."""
    match error:
        case auth.DefaultCredentialsError():
            return f"No usable Google credentials: {LOGIN}. For the embedded engine, set BIGQUERY_EMULATOR_HOST."
        case auth.RefreshError() if "impersonat" in str(error):
            return "Cannot impersonate the service account: you need roles/iam.serviceAccountTokenCreator on it."
        case auth.RefreshError() | api.Unauthorized():
            return f"Google refused the credentials, which may have expired: {LOGIN}."
        case api.GoogleAPICallError() if lacks_billing(error):
            return NO_BILLING
        case api.GoogleAPICallError() if fixes := [fix for sign, fix in _FIXES.items() if sign in message_of(error)]:
            return f"{message_of(error).rstrip('.')}. {fixes[0]}"
        case api.Forbidden() if reason_of(error) in ("accessDenied", "forbidden", None):
            words = " ".join(message_of(error).split()).rstrip(".")
            if is_api_disabled(error):
                return f"{words}."
            return f"{words}. Ask for that permission, or use --impersonate; docs/permissions.md lists the roles."
        case api.GoogleAPICallError() if _MISSING_ROUTINE.match(message_of(error)):
            return f"{message_of(error).rstrip('.')}. {_NOT_DEPLOYED}"
        case api.GoogleAPICallError():
            return message_of(error)
        case api.RetryError():
            return explain(error.cause) or str(error)
        case RequestException() | auth.TransportError():
            return f"Cannot reach the server: check the network and try again ({error})"
    return None

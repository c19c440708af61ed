"""Turn a failure of Google's libraries into one line that says what to do."""

import re

from google.api_core import exceptions as api
from google.auth import exceptions as auth
from requests import RequestException

from bqtools.library.routines import CONTENT_NAME

LOGIN = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
_MISSING_ROUTINE = re.compile(rf"(?is)(?=.*not found)(?=.*(?:function|procedure|routine)).*{CONTENT_NAME.pattern}")
_NOT_DEPLOYED = "That is a library routine: run `bqtools deploy`, or use the version of bqtools that deployed last."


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


def explain(error: BaseException) -> str | None:
    """None for an error that is not about reaching or using Google's APIs."""
    match error:
        case auth.DefaultCredentialsError():
            return f"No usable Google credentials: {LOGIN}. For the embedded engine, set BIGQUERY_EMULATOR_HOST."
        case auth.RefreshError() if "impersonat" in str(error):
            return "Cannot impersonate the service account: you need roles/iam.serviceAccountTokenCreator on it."
        case auth.RefreshError() | api.Unauthorized():
            return f"Google refused the credentials, which may have expired: {LOGIN}."
        case api.Forbidden() if reason_of(error) in ("accessDenied", "forbidden", None):
            words = " ".join(message_of(error).split()).rstrip(".")
            if "has not been used" in words:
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

#!/bin/sh
# Create or update a Cloud Run job that lands, builds and delivers one flow, and start it on an interval.
set -eu

: "${PROJECT:?the Google Cloud project}" "${REGION:?a Cloud Run region, such as europe-west1}"
: "${FLOW:?the name of the flow}" "${SERVICE_ACCOUNT:?the email of the account that runs the job}"
job="bqtools-$(printf %s "$FLOW" | tr 'A-Z_.' 'a-z--')"

# Cloud Run keeps temporary files in memory, so MEMORY must also hold them.
gcloud run jobs deploy "$job" --project "$PROJECT" --region "$REGION" --source . \
  --service-account "$SERVICE_ACCOUNT" --set-env-vars "FLOW=$FLOW" \
  --memory "${MEMORY:-2Gi}" --task-timeout 55m --max-retries 0 "$@"

gcloud run jobs add-iam-policy-binding "$job" --project "$PROJECT" --region "$REGION" \
  --member "serviceAccount:$SERVICE_ACCOUNT" --role roles/run.invoker

action=create
if gcloud scheduler jobs describe "$job" --project "$PROJECT" --location "$REGION" >/dev/null 2>&1; then
  action=update
fi
gcloud scheduler jobs "$action" http "$job" --project "$PROJECT" --location "$REGION" \
  --schedule "${CRON:-7 * * * *}" --http-method POST --oauth-service-account-email "$SERVICE_ACCOUNT" \
  --uri "https://run.googleapis.com/v2/projects/$PROJECT/locations/$REGION/jobs/$job:run"

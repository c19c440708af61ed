# What the Data Transfer Service needs to run the scheduled queries as the runner, and to report on them.

data "google_project" "this" {
  depends_on = [google_project_service.api]
}

locals {
  transfer_agent = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-bigquerydatatransfer.iam.gserviceaccount.com"
}

# Google grants this only to an agent that it has created unasked.
resource "google_project_iam_member" "transfer_agent" {
  project = var.project
  role    = "roles/bigquerydatatransfer.serviceAgent"
  member  = local.transfer_agent
}

resource "google_service_account_iam_member" "transfer_agent_acts_as_runner" {
  service_account_id = google_service_account.account["runner"].name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.transfer_agent
}

# Whoever gives a schedule a topic lets the agent publish to it. The predefined role for that is Pub/Sub Admin.
resource "google_project_iam_custom_role" "topics" {
  count = length(var.pubsub_topics) > 0 ? 1 : 0

  role_id     = "bqtools_deployer_topics"
  title       = "bqtools deployer: topics of scheduled queries"
  permissions = ["pubsub.topics.getIamPolicy", "pubsub.topics.setIamPolicy"]

  depends_on = [google_project_service.api]
}

resource "google_pubsub_topic_iam_member" "deployer" {
  for_each = var.pubsub_topics

  topic  = each.key
  role   = google_project_iam_custom_role.topics[0].name
  member = google_service_account.account["deployer"].member
}

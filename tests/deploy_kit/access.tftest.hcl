# The mock keeps the provider's schema and validation, and needs neither credentials nor a network.
mock_provider "google" {}

run "plan" {
  command = plan

  variables {
    region               = "europe-west1"
    source_datasets      = ["example.com:other.raw"]
    destination_datasets = ["marts"]
    pubsub_topics        = ["runs"]
  }

  assert {
    condition     = keys(google_bigquery_dataset.own) == ["europe_west1", "marts"]
    error_message = "The library's dataset must be named as bqtools names it."
  }

  assert {
    condition = alltrue([
      for grant in google_bigquery_dataset_access.source :
      [grant.project, grant.dataset_id, grant.role] == ["example.com:other", "raw", "roles/bigquery.dataViewer"]
    ])
    error_message = "Sources are read-only, in their own project."
  }

  assert {
    condition = [
      for name, grant in merge(google_bigquery_dataset_access.library, google_bigquery_dataset_access.destination) :
      name if grant.role != "roles/bigquery.dataViewer"
    ] == ["deployer", "deployer marts", "runner marts"]
    error_message = "Only the deployer may change the library, and the reader nothing."
  }

  assert {
    condition     = google_service_account_iam_member.transfer_agent_acts_as_runner.role == "roles/iam.serviceAccountTokenCreator"
    error_message = "The transfer service must be able to get the runner's token."
  }

  assert {
    condition     = contains(google_project_iam_custom_role.schedules["deployer"].permissions, "bigquery.datasets.get")
    error_message = "Creating a scheduled query takes bigquery.datasets.get."
  }

  assert {
    condition     = [for grant in google_pubsub_topic_iam_member.deployer : grant.topic] == ["runs"]
    error_message = "The deployer may change the policy of the named topics, and of no other."
  }

  assert {
    condition     = google_iam_workload_identity_pool_provider.github.attribute_condition == "assertion.repository_id == '123456789'"
    error_message = "Only one repository may log in."
  }
}

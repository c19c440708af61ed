# Three accounts, each with the least that it needs. docs/permissions.md gives the reason for each role.

locals {
  viewer = "roles/bigquery.dataViewer"
  editor = "roles/bigquery.dataEditor"

  accounts = {
    runner   = { about = "Runs the scheduled queries", library = local.viewer, destinations = local.editor }
    deployer = { about = "Runs bqtools deploy", library = local.editor, destinations = local.editor }
    reader   = { about = "Runs bqtools plan and status", library = local.viewer, destinations = local.viewer }
  }

  schedule_permissions = {
    deployer = ["bigquery.datasets.get", "bigquery.transfers.get", "bigquery.transfers.update"]
    reader   = ["bigquery.transfers.get"]
  }
}

resource "google_service_account" "account" {
  for_each = local.accounts

  account_id   = "bqtools-${each.key}"
  display_name = each.value.about

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "jobs" {
  for_each = local.accounts

  project = var.project
  role    = "roles/bigquery.jobUser"
  member  = google_service_account.account[each.key].member
}

# Not google_bigquery_dataset_iam_member, which removes a dataset's authorized views.
resource "google_bigquery_dataset_access" "library" {
  for_each = local.accounts

  dataset_id    = google_bigquery_dataset.own[local.library].dataset_id
  role          = each.value.library
  user_by_email = google_service_account.account[each.key].email
}

resource "google_bigquery_dataset_access" "destination" {
  for_each = { for pair in setproduct(keys(local.accounts), var.destination_datasets) : join(" ", pair) => pair }

  dataset_id    = google_bigquery_dataset.own[each.value[1]].dataset_id
  role          = local.accounts[each.value[0]].destinations
  user_by_email = google_service_account.account[each.value[0]].email
}

resource "google_bigquery_dataset_access" "source" {
  for_each = { for pair in setproduct(keys(local.accounts), var.source_datasets) : join(" ", pair) => pair }

  project       = regex("^(.+)\\.\\w+$", each.value[1])[0]
  dataset_id    = regex("\\w+$", each.value[1])
  role          = local.viewer
  user_by_email = google_service_account.account[each.value[0]].email
}

# The predefined role that can change scheduled queries is BigQuery Admin.
resource "google_project_iam_custom_role" "schedules" {
  for_each = local.schedule_permissions

  role_id     = "bqtools_${each.key}_schedules"
  title       = "bqtools ${each.key}: scheduled queries"
  permissions = each.value

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "schedules" {
  for_each = local.schedule_permissions

  project = var.project
  role    = google_project_iam_custom_role.schedules[each.key].name
  member  = google_service_account.account[each.key].member
}

resource "google_service_account_iam_member" "deployer_schedules_as_runner" {
  service_account_id = google_service_account.account["runner"].name
  role               = "roles/iam.serviceAccountUser"
  member             = google_service_account.account["deployer"].member
}

# The APIs and datasets. `bqtools deploy` owns what is inside them, and the scheduled queries.

terraform {
  required_version = ">= 1.7"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = ">= 6.0, < 8.0"
    }
  }
}

provider "google" {
  project = var.project
}

locals {
  library  = "${var.dataset_prefix}${replace(lower(var.region), "-", "_")}"
  location = strcontains(var.region, "-") ? lower(var.region) : upper(var.region)
}

resource "google_project_service" "api" {
  for_each = toset([
    "bigquery", "bigquerydatatransfer", "cloudresourcemanager", "iam", "iamcredentials", "logging", "monitoring", "sts",
  ])

  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

# No default expiry: it would delete history that the sources no longer have.
resource "google_bigquery_dataset" "own" {
  for_each = setunion([local.library], var.destination_datasets)

  dataset_id = each.key
  location   = local.location

  depends_on = [google_project_service.api]

  lifecycle {
    # Whatever else labels or describes the dataset may keep doing so.
    ignore_changes = [description, labels]
  }
}

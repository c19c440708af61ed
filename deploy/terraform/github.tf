# Keyless login from GitHub Actions. Any workflow of the repository may read; only one on the deploy branch may deploy.

resource "google_iam_workload_identity_pool" "github" {
  workload_identity_pool_id = "bqtools-github"

  depends_on = [google_project_service.api]
}

resource "google_iam_workload_identity_pool_provider" "github" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.github.workload_identity_pool_id
  workload_identity_pool_provider_id = "actions"

  # GitHub signs tokens for every repository in the world. This admits one.
  attribute_condition = "assertion.repository_id == '${var.github_repository_id}'"
  attribute_mapping = {
    "google.subject"          = "assertion.sub"
    "attribute.repository_id" = "assertion.repository_id"
    "attribute.ref"           = "assertion.ref"
  }

  oidc {
    issuer_uri = "https://token.actions.githubusercontent.com"
  }
}

resource "google_service_account_iam_member" "github" {
  for_each = {
    reader   = "attribute.repository_id/${var.github_repository_id}"
    deployer = "attribute.ref/refs/heads/${var.deploy_branch}"
  }

  service_account_id = google_service_account.account[each.key].name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.github.name}/${each.value}"
}

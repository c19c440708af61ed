output "runner" {
  description = "`schedule.service_account` in bqtools.yaml."
  value       = google_service_account.account["runner"].email
}

output "github_variables" {
  description = "The repository variables that the workflow reads."
  value = {
    BQTOOLS_IDENTITY_PROVIDER = google_iam_workload_identity_pool_provider.github.name
    BQTOOLS_DEPLOYER          = google_service_account.account["deployer"].email
    BQTOOLS_READER            = google_service_account.account["reader"].email
  }
}

# run_flow raises when it fails, so the Data Transfer Service logs an error for the scheduled query.
# The log does not say who made a schedule: this covers every scheduled query and transfer in the project.

resource "google_monitoring_notification_channel" "email" {
  for_each = var.alert_emails

  display_name = "bqtools: ${each.key}"
  type         = "email"
  labels       = { email_address = each.key }

  depends_on = [google_project_service.api]
}

resource "google_monitoring_alert_policy" "failed_run" {
  display_name          = "A scheduled query failed"
  combiner              = "OR"
  severity              = "ERROR"
  notification_channels = [for channel in google_monitoring_notification_channel.email : channel.name]

  conditions {
    display_name = "The Data Transfer Service logged an error"

    condition_matched_log {
      filter = "resource.type=\"bigquery_dts_config\" AND severity>=ERROR"

      # One incident for each schedule, so that one that keeps failing does not hide another.
      label_extractors = { schedule = "EXTRACT(resource.labels.config_id)" }
    }
  }

  alert_strategy {
    auto_close = "86400s"

    notification_rate_limit {
      period = "3600s"
    }
  }

  documentation {
    mime_type = "text/markdown"
    content   = "Run `bqtools status` for the error and the dates that wait. A failed batch changed no rows."
  }
}

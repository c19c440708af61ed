variable "project" {
  description = "The Google Cloud project: `project` in bqtools.yaml."
  type        = string
}

variable "region" {
  description = "Where the data is: eu, us or a region such as europe-west1."
  type        = string
  default     = "eu"
}

variable "dataset_prefix" {
  description = "`dataset_prefix` in bqtools.yaml."
  type        = string
  default     = ""
}

variable "source_datasets" {
  description = "Existing datasets that the flows read, lookup tables included, as project.dataset."
  type        = set(string)

  validation {
    condition     = alltrue([for id in var.source_datasets : can(regex("^.+\\.\\w+$", id))])
    error_message = "Write each source dataset as project.dataset."
  }
}

variable "destination_datasets" {
  description = "Names of the datasets to create for the flows' tables."
  type        = set(string)
}

variable "pubsub_topics" {
  description = "Names of the existing topics in this project that schedules have as `pubsub_topic`."
  type        = set(string)
  default     = []
}

variable "github_repository_id" {
  description = "The number of the repository that holds bqtools.yaml: `gh api repos/OWNER/NAME --jq .id`. Unlike a name, it cannot pass to someone else."
  type        = number
}

variable "deploy_branch" {
  description = "The only branch whose workflows may deploy."
  type        = string
  default     = "main"
}

variable "alert_emails" {
  description = "Who hears of a failed run."
  type        = set(string)

  validation {
    condition     = length(var.alert_emails) > 0
    error_message = "Give at least one address: BigQuery mails only a schedule's owner, which is a service account."
  }
}

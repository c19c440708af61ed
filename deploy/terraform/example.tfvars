project              = "acme-data"
region               = "eu"
source_datasets      = ["acme-data.raw"]
destination_datasets = ["staging", "marts"]
github_repository_id = 123456789
alert_emails         = ["data@example.com"]

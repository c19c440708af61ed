"""The SQL that bqtools deploys. Installed as `bqtools.sql_templates`."""

"""Send a flow's changed dates to a bucket or an API."""

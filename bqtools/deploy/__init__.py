"""Compare a project with what is live, and put the difference right."""

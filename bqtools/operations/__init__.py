"""What one does with deployed flows: run, watch, diagnose and adopt."""

"""The routine library, and the options and tables that it shares with Python."""

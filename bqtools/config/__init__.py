"""The project file, read into flows."""

"""The errors that bqtools raises on purpose. Each message names the cause and the fix."""


class BqtoolsError(Exception):
    """Something failed while working. The CLI exits with 1."""


class ConfigError(BqtoolsError):
    """The project file or the arguments are wrong. The CLI exits with 2."""

"""What tells this project and target from others that share a Google Cloud project."""

import hashlib
import platform
from dataclasses import dataclass

from bqtools.config.site import Site


@dataclass(frozen=True)
class Identity:
    project: str | None
    """The project's `name`."""
    target: str | None
    """Its name and datasets, since each person may have a `dev` of their own. None where nothing recorded it."""
    origin: str | None
    """For a project with no `name`: a digest of the machine and path of its file."""

    @classmethod
    def of(cls, site: Site) -> "Identity":
        settings = site.target_settings
        target = " ".join(filter(None, [site.target, settings.dataset, settings.dataset_suffix]))
        origin = None if site.config.name or not site.file else digest(f"{platform.node()}:{site.file}")
        return cls(site.config.name, target, origin)

    @property
    def is_distinct(self) -> bool:
        """A project with neither a name nor a file cannot be told from another."""
        return bool(self.project or self.origin)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]

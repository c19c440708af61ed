"""The transforms that bqtools 0.1 deployed call the library's functions by their plain names.

A deploy cannot see all of them, so it never replaces or removes such a function. That pins them as well as a content
name would. Nor need such a transform be replaced while its functions are the same as today's, which would mark its
dates as built by an older transform.
"""

from dataclasses import replace

from bqtools.deploy.live import Definition, LiveDataset
from bqtools.deploy.live_library import LiveLibrary
from bqtools.library.calls import with_content_names
from bqtools.library.routines import as_written, template_named

# The internal functions that the models of 0.1 called.
_MODEL_PREFIXES = ("files_", "ga4_")


def frozen_functions(library: LiveLibrary) -> set[str]:
    """The functions of 0.1 that a transform may call."""
    functions = {name for name, signature in library.signatures.items() if signature.stored_format is None}
    functions -= library.dataset.procedures
    return {name for name in functions if not library.is_internal(name) or name.startswith(_MODEL_PREFIXES)}


def unchanged_functions(library: LiveLibrary) -> set[str]:
    """The frozen functions that have today's code, as has everything that they call."""
    frozen = frozen_functions(library)
    same = {name for name in library.with_callees(frozen) if _has_todays_code(library.dataset, name)}
    return {name for name in frozen if library.with_callees([name]) <= same}


def _has_todays_code(dataset: LiveDataset, name: str) -> bool:
    if template_named(name) is None:
        return False
    return dataset.routines[name].has_code_of(Definition.of_routine(as_written(dataset.id, name)))


def frozen_notes(library: LiveLibrary) -> list[str]:
    """Say which public functions lag behind this version."""
    outdated = frozen_functions(library) - unchanged_functions(library)
    names = sorted(name for name in outdated if not library.is_internal(name) and template_named(name))
    if not names:
        return []
    return [
        f"These functions in {library.dataset.id} keep the code of bqtools 0.1, whose transforms may call them: "
        f"{', '.join(names)}. To get the new code, deploy every target and project that uses this library, then drop "
        "them and deploy again."
    ]


def as_if_pinned(dataset: LiveDataset, library: str, unchanged: set[str]) -> LiveDataset:
    """A flows' dataset, as it would be if its routines called these functions by their content names."""
    if not unchanged:
        return dataset
    routines = {
        name: replace(routine, body=with_content_names(routine.body, library, unchanged.__contains__))
        for name, routine in dataset.routines.items()
    }
    return replace(dataset, routines=routines)

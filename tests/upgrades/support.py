"""Deploys that die, and runs that wait."""

from contextlib import suppress

import pytest

from bqtools.deploy import changes


class KilledError(Exception):
    pass


def deploy_one_change(project, creations=1):
    """Start a deploy, kill it after its first change and return that. None if there was nothing to do.

    Routines that are merely added count as one change for each `creations` of them.
    """
    made = []

    def kill(change):
        made.append(change)
        if change.action != "create" or len(made) >= creations:
            raise KilledError

    plan = project.plan(check_unchanged=False)
    with pytest.MonkeyPatch.context() as patch, suppress(KilledError):
        patch.setattr(changes, "side_by_side", lambda function, items: [function(item) for item in items])
        plan.apply(kill)
    return made[-1] if made else None


def once(condition, action):
    """An observer that holds up the first statement that meets the condition, and acts meanwhile."""
    pending = [action]

    def observer(statement):
        if pending and condition(statement):
            pending.pop()()

    return observer

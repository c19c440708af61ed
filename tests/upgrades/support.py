"""Deploys that die, and runs that wait."""

from contextlib import suppress

import pytest

from bqtools.deploy import changes


class KilledError(Exception):
    pass


def deploy_one_change(project):
    """Start a deploy and kill it after its first change, which is returned. None if there was nothing to do."""
    made = []

    def kill(change):
        made.append(change)
        raise KilledError

    plan = project.plan(check_unchanged=False)
    with pytest.MonkeyPatch.context() as patch, suppress(KilledError):
        patch.setattr(changes, "side_by_side", lambda function, items: [function(item) for item in items])
        plan.apply(kill)
    return made[0] if made else None


def once(condition, action):
    """An observer that holds up the first statement that meets the condition, and acts meanwhile."""
    pending = [action]

    def observer(statement):
        if pending and condition(statement):
            pending.pop()()

    return observer

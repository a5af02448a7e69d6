"""Telling of a job whose runner was ended by something other than Paddock."""

from paddock.runners.announcing import announce_lost_job
from paddock.scalesets.memory import Notes, SetMemory
from paddock.scalesets.resources import SETS, Runner
from paddock.scalesets.running.runner_status import status_of
from paddock.scalesets.world import World


def awaits_result(notes: Notes) -> bool:
    """A node that is only cut off looks like a dead one, and its job may have succeeded."""
    return notes.loss == "NodeLost" and notes.result is None and not notes.loss_reported


def report_loss(world: World, runner: Runner, reason: str | None, memory: SetMemory) -> None:
    notes, owner = world.notes(runner), world.set_of(runner)
    if owner is None or reason is None or notes.loss_reported or notes.result == "succeeded":
        return
    notes.loss_reported = True
    memory.metrics.lost[reason] += 1
    status = status_of(runner, notes)
    repository = status.job_repository_name
    job = f"the job {status.job_display_name!r} of {repository}" if repository else "a job"
    announce_lost_job(world.context.events, SETS, owner, runner.metadata.name, cause=reason, job=job)

"""The one judgement of a runner: what it is good for, what it counts towards, and whether it should go.

A verdict never ends a job. `retire` only means that GitHub is asked to let the runner go.
"""

import math
from enum import Enum, StrEnum, auto

from msgspec import Struct

from paddock.runners.pods import PodState, Stage
from paddock.runners.problems import Problem, failing, sentence, stalled
from paddock.runners.timings import Timings

EXIT_TOO_OLD = 7


class State(Enum):
    STARTING = auto()
    IDLE = auto()
    BUSY = auto()
    SPENT = auto()
    """It will never take another job."""


class NodeState(Enum):
    HEALTHY = auto()
    SUSPECT = auto()
    LOST = auto()


class Why(StrEnum):
    """Why a runner is retired. The values are those of a metric's label."""

    FINISHED = "finished"
    FAILED = "failed"
    SURPLUS = "surplus"
    REPLACED = "replaced"
    DELETED = "deleted"
    POD_LOST = "pod_lost"
    NODE_LOST = "node_lost"
    HUNG = "hung"
    START_DEADLINE = "start_deadline"
    UNREGISTERED = "unregistered"
    OFFLINE = "offline"
    IDLE_AGE = "idle_age"


# Facts and verdicts are made for every runner in every plan, and a Struct costs a tenth of a frozen dataclass.
class Facts(Struct, frozen=True, gc=False):
    """All that is known of one runner. Times are when this process learned of a thing."""

    pod: PodState
    created_at: float = 0.0
    node: NodeState = NodeState.HEALTHY
    running_since: float | None = None
    exited_at: float | None = None
    has_job: bool = False
    job_ended_at: float | None = None
    refused: bool = False
    """GitHub has said that the runner is busy, and nothing has ended that since."""
    unregistered: bool = False
    unwanted: Why | None = None
    overheard: bool = True
    """Whether a job of this runner would have been heard of by now."""


class Verdict(Struct, frozen=True, gc=False):
    state: State
    holds_slot: bool
    holds_job: bool = False
    """GitHub's count of jobs still includes one that this runner took."""
    unaccounted: bool = False
    """It has exited, and whether it took a job is not known yet."""
    retire: Why | None = None
    failure: Problem | None = None
    """Set if it failed to start, which counts towards the set's back-off."""
    proven: bool = False
    """It shows that runners like it do start."""
    review_at: float = math.inf


def judge(facts: Facts, timings: Timings, now: float) -> Verdict:
    slot = _holds_slot(facts, timings, now)
    if facts.unregistered:
        return Verdict(State.SPENT, slot, retire=Why.UNREGISTERED)
    if facts.refused or (facts.has_job and facts.job_ended_at is None):
        return _judge_busy(facts, slot, timings, now)
    if facts.job_ended_at is not None:
        return _judge_finished(facts, facts.job_ended_at, slot, timings, now)
    if mishap := _mishap(facts):
        return Verdict(State.SPENT, slot, retire=mishap, failure=_stillbirth(facts, mishap, timings, now))
    if facts.pod.stage is Stage.EXITED:
        return _judge_exit_without_job(facts, timings, now)
    if facts.pod.stage is Stage.RUNNING:
        proven_at = (facts.running_since or now) + timings.healthy_after
        return Verdict(
            State.IDLE, slot, retire=facts.unwanted, proven=now >= proven_at, review_at=_ahead(proven_at, now)
        )
    return _judge_starting(facts, slot, timings, now)


def lost_job(facts: Facts) -> str | None:
    """How a runner that had a job came to a bad end, if it did."""
    pod = facts.pod
    if not (facts.has_job or facts.refused):
        return None
    if pod.alive and not facts.unregistered:
        return None
    if pod.alive and facts.node is NodeState.LOST:
        return "NodeLost"
    if pod.alive:  # GitHub can hear of a runner's end before its kubelet reports it.
        return "PodDeleted" if pod.deleted_by else None
    if pod.reason in ("Evicted", "OOMKilled"):
        return pod.reason
    if pod.disrupted or pod.stage is Stage.GONE:
        return "PodDeleted"
    return None if pod.exit_code == 0 else "Crashed"


def must_force(facts: Facts, timings: Timings, now: float) -> bool:
    """Whether no kubelet is going to confirm this pod's deletion."""
    if facts.node is NodeState.HEALTHY:
        return now >= stuck_at(facts.pod, timings)
    return facts.node is NodeState.LOST or facts.pod.deleted_by is not None


def stuck_at(pod: PodState, timings: Timings) -> float:
    """When a deletion that no kubelet has confirmed is forced."""
    return math.inf if pod.deleted_by is None else pod.deleted_by + timings.termination


def may_stay_registered(facts: Facts, failing_for: float, timings: Timings, *, hopeless: bool) -> bool:
    """A registration is left behind only when no pod can be using it, and something waits for the runner to go."""
    in_the_way = facts.unwanted in (Why.DELETED, Why.REPLACED)
    return in_the_way and not facts.pod.may_be_working and (hopeless or failing_for >= timings.cleanup)


def _holds_slot(facts: Facts, timings: Timings, now: float) -> bool:
    if facts.pod.stage is Stage.UNMADE:
        return not facts.unregistered
    return facts.pod.alive and not must_force(facts, timings, now)


def _mishap(facts: Facts) -> Why | None:
    if facts.node is NodeState.LOST:
        return Why.NODE_LOST
    if facts.pod.stage is Stage.GONE or facts.pod.deleted_by is not None:
        return Why.POD_LOST
    return None


def _stillbirth(facts: Facts, mishap: Why, timings: Timings, now: float) -> Problem | None:
    """A pod that is lost as soon as it is made would be lost again, and so must not be replaced at full speed."""
    young = now < facts.created_at + timings.lost_node
    if not (young and facts.overheard) or facts.running_since or facts.unwanted:
        return None
    cause = (
        "are placed on a node that is lost. Check the template's tolerations and nodeName, or remove the node"
        if mishap is Why.NODE_LOST
        else "are deleted before they start. Find what deletes them"
    )
    return failing("RunnersFailing", f"New runner pods {cause}. One runner at a time keeps trying.")


def _judge_busy(facts: Facts, slot: bool, timings: Timings, now: float) -> Verdict:
    retire, review_at = _mishap(facts), math.inf
    if facts.pod.stage is Stage.EXITED and not retire:
        # Keeping it until its job's end is reported keeps that job from getting a second runner.
        review_at = (facts.exited_at or now) + timings.completion_wait
        retire = Why.FINISHED if now >= review_at or facts.unwanted is Why.DELETED else None
    elif facts.refused and not retire and not (facts.has_job and facts.job_ended_at is None):
        # No message will tell when this job ends, so GitHub is asked again from time to time.
        retire = facts.unwanted or Why.FINISHED
    elif facts.unwanted is Why.DELETED:
        retire = Why.DELETED  # The job's end may go unheard, and a deletion must not wait for ever.
    state = State.BUSY if facts.pod.alive else State.SPENT
    return Verdict(state, slot, holds_job=True, retire=retire, proven=True, review_at=_ahead(review_at, now))


def _judge_finished(facts: Facts, ended_at: float, slot: bool, timings: Timings, now: float) -> Verdict:
    hung_at = ended_at + timings.finish_grace
    if not facts.pod.alive:
        return Verdict(State.SPENT, slot, retire=Why.FINISHED, proven=True)
    retire = _mishap(facts) or (Why.HUNG if now >= hung_at else None)
    return Verdict(State.SPENT, slot, retire=retire, proven=True, review_at=_ahead(hung_at, now))


def _judge_exit_without_job(facts: Facts, timings: Timings, now: float) -> Verdict:
    pod, exited_at = facts.pod, facts.exited_at or now
    news_due = exited_at + timings.completion_wait
    if pod.exit_code == 0 and now < news_due and facts.unwanted is not Why.DELETED:
        return Verdict(State.SPENT, holds_slot=False, unaccounted=True, review_at=news_due)
    # A new leader did not see it start, and it may have run ever since it was made.
    started_at = (facts.running_since or exited_at) if facts.overheard else facts.created_at
    # One that cannot reach GitHub tries for a while before it gives up. After longer, it would count as offline.
    short_lived = exited_at - started_at < timings.healthy_after + timings.phantom * facts.overheard
    evicted_while_running = pod.disrupted and facts.running_since is not None
    # A broken runner exits with 0 just as one that ran a job does. Only the silence about a job tells them apart.
    failed = short_lived and not evicted_while_running and (pod.exit_code != 0 or facts.overheard)
    if (failed or pod.exit_code == EXIT_TOO_OLD) and not facts.unwanted:
        return Verdict(State.SPENT, holds_slot=False, retire=Why.FAILED, failure=exit_failure(pod))
    return Verdict(State.SPENT, holds_slot=False, retire=Why.POD_LOST if pod.disrupted else Why.FINISHED)


def _judge_starting(facts: Facts, slot: bool, timings: Timings, now: float) -> Verdict:
    deadline = facts.created_at + timings.start_deadline
    if now < deadline:
        return Verdict(State.STARTING, slot, retire=facts.unwanted, review_at=deadline)
    # With no pod it was waiting for quota or for GitHub, and nothing is known against its template.
    failure = None if facts.pod.stage is Stage.UNMADE else _deadline_failure(facts.pod, timings)
    return Verdict(State.SPENT, slot, retire=Why.START_DEADLINE, failure=failure)


def exit_failure(pod: PodState) -> Problem:
    if pod.exit_code == EXIT_TOO_OLD:
        return stalled(
            "RunnerTooOld",
            "GitHub refuses this version of the runner (exit code 7). Update the runner image. "
            "One runner at a time keeps trying, in case GitHub relents.",
        )
    cause = pod.message or (pod.reason if pod.exit_code is None else f"exit code {pod.exit_code} ({pod.reason})")
    return failing(
        "RunnersFailing",
        f"Runners end before they take a job: {sentence(cause)} Check the image, the command and the way to GitHub; "
        "`kubectl logs --follow` on the next runner pod shows more. One runner at a time keeps trying.",
    )


def _deadline_failure(pod: PodState, timings: Timings) -> Problem:
    cause = sentence(pod.message or pod.reason or "the pod stayed Pending")
    return failing(
        "StartDeadlineExceeded",
        f"A runner did not start within {timings.start_deadline:g} s: {cause} `kubectl describe pod` on the next "
        "runner pod shows more. One runner at a time keeps trying.",
    )


def _ahead(moment: float, now: float) -> float:
    return moment if moment > now else math.inf

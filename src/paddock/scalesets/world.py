"""All that the loops of scale-set mode share: the caches, the leader's memory, and each other's queues."""

import time
from typing import Any, NamedTuple

from paddock.kube.cache import Cache
from paddock.kube.kinds import DISRUPTION_BUDGETS, PODS, ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS, Pod
from paddock.kube.meta import Key, Object
from paddock.kube.queue import WorkQueue
from paddock.kube.status import StatusWriter
from paddock.runners.context import Context
from paddock.runners.pods import PodState, Stage
from paddock.runners.verdict import Facts, Why, judge
from paddock.scalesets import names
from paddock.scalesets.memory import Notes, SetMemory
from paddock.scalesets.policies.directory import Directory
from paddock.scalesets.resources import GENERATIONS, LISTENERS, RUNNERS, SETS, Generation, Runner, RunnerSet
from paddock.scalesets.running.line import Line
from paddock.scalesets.sizing.scaling import Member

_UNMADE, _GONE = PodState(Stage.UNMADE), PodState(Stage.GONE)


class Queues(NamedTuple):
    """Each is keyed by the set, apart from `runners`."""

    listeners: WorkQueue[Key]
    sets: WorkQueue[Key]
    runners: WorkQueue[Key]
    reports: WorkQueue[Key]
    records: WorkQueue[Key]
    disposals: WorkQueue[Key]
    protection: WorkQueue[Key]


class World:
    queues: Queues

    def __init__(self, context: Context) -> None:
        self.context = context
        self.timings = context.timings
        settings = context.settings
        self.sets = context.cache(SETS, index=lambda runner_set: runner_set.metadata.namespace)
        self.generations = context.cache(GENERATIONS, index=lambda generation: generation.set_key)
        self.runners = context.cache(RUNNERS, index=lambda runner: runner.generation_key)
        self.pods = context.cache(PODS, selector=f"{names.RUNNER_POD}=True", index=anchor_key)
        home = "" if settings.cluster_rights else settings.namespace
        self.listeners = context.cache(LISTENERS, namespace=home, index=lambda listener: listener.set_key)
        self.accounts, self.roles, self.bindings = (
            context.cache(resource, selector=names.SET_NAME, index=set_key_of_part)
            for resource in (SERVICE_ACCOUNTS, ROLES, ROLE_BINDINGS)
        )
        self.policies = Directory(context)
        self.budgets = context.cache(DISRUPTION_BUDGETS, selector=names.SET_NAME, optional=True)
        self.set_status = StatusWriter(self.sets)
        self.generation_status = StatusWriter(self.generations)
        self.runner_status = StatusWriter(self.runners)
        self.listener_status = StatusWriter(self.listeners)
        self.memories: dict[Key, SetMemory] = {}
        self.all_notes: dict[Key, Notes] = {}

    @property
    def parts(self) -> tuple[Cache[Object], ...]:
        """What the runner chart installs beside a set, and can be watched."""
        return self.accounts, self.roles, self.bindings

    @property
    def caches(self) -> list[Cache[Any]]:
        optional = self.policies.cache, self.budgets
        return [self.sets, self.generations, self.runners, self.pods, self.listeners, *self.parts, *optional]

    def memory(self, runner_set: RunnerSet) -> SetMemory:
        memory = self.memories.get(runner_set.key)
        if memory is None or memory.uid != runner_set.metadata.uid:
            memory = SetMemory(runner_set.metadata.uid)
            if self.sets.get(runner_set.key):  # A pass may outlast its set.
                self.memories[runner_set.key] = memory
        return memory

    def notes(self, runner: Runner) -> Notes:
        if notes := self.all_notes.get(runner.key):
            return notes
        now = time.time()
        # Kubernetes drops the fraction of a second.
        notes = Notes(born_at=min(now, runner.created_at + 1), runner_id=runner.status.runner_id)
        pod = self.pods.get(runner.key)
        notes.see(pod, now)
        # A predecessor was removing it. That is what took its pod, and any loss was reported before.
        notes.loss_reported = runner.deleting and (pod is None or pod.deleting)
        if self.runners.get(runner.key):
            self.all_notes[runner.key] = notes
        return notes

    async def confirms_no_set(self, key: Key) -> bool:
        """A miss in the cache is not enough to destroy what a set owns."""
        if not key.name or not self.context.settings.watches(key.namespace) or key in self.sets.unreadable:
            return False
        return await self.sets.fetch(key) is None

    def set_of(self, runner: Runner) -> RunnerSet | None:
        generation = self.generations.get(runner.generation_key)
        return self.sets.get(generation.set_key) if generation else None

    def runners_of(self, key: Key) -> list[Runner]:
        return [runner for generation in self.generations.group(key) for runner in self.runners.group(generation.key)]

    def facts(self, runner: Runner, notes: Notes, memory: SetMemory | None, now: float) -> Facts:
        status = runner.status
        registered_elsewhere = notes.runner_id and not notes.made_here and not notes.asked_to_register
        pod = notes.pod or (_GONE if registered_elsewhere else _UNMADE)
        listening_since = memory.contact.unbroken_since if memory else None
        return Facts(
            pod,
            created_at=notes.born_at,
            node=self.context.nodes.state(pod.node, now),
            running_since=notes.running_since,
            exited_at=notes.exited_at,
            has_job=bool(notes.job or status.job_id or status.job_request_id),
            job_ended_at=notes.job_ended_at,
            refused=notes.refused,
            unregistered=notes.unregistered,
            unwanted=Why.DELETED if runner.deleting else notes.unwanted,
            overheard=listening_since is not None and listening_since <= notes.born_at,
        )

    def members(self, key: Key, current: Generation | None, now: float) -> list[Member]:
        memory, members = self.memories.get(key), []
        timings = self.policies.timings_for(self.sets.get(key))
        for generation in self.generations.group(key):
            is_current = current is not None and generation.metadata.uid == current.metadata.uid
            for runner_key, runner in self.runners.keyed_group(generation.key).items():
                facts = self.facts(runner, self.all_notes.get(runner_key) or self.notes(runner), memory, now)
                members.append(Member(runner_key.name, facts, judge(facts, timings, now), is_current))
        return members

    def move_line(self, line: Line, *admitted: Key) -> None:
        for key in filter(None, (*admitted, line.next_up(self.runners.get))):
            self.queues.runners.add(key)

    def let_go(self, key: Key, why: Why) -> None:
        """Have a runner retired, if GitHub agrees."""
        if runner := self.runners.get(key):
            notes = self.notes(runner)
            if notes.unwanted not in (why, Why.DELETED):
                notes.unwanted = why
                self.queues.runners.add(key)


def anchor_key(pod: Pod) -> Key | None:
    owner = pod.owner(ROLES.kind)
    return Key(pod.metadata.namespace, owner.name) if owner else None


def set_key_of_part(part: Object) -> Key:
    """The chart keeps underscores in this label, and writes dashes in the set's name."""
    metadata = part.metadata
    name = metadata.annotations.get(names.ANCHOR_OF) or metadata.labels.get(names.SET_NAME, "").replace("_", "-")
    return Key(metadata.namespace, name)

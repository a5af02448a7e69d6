"""Leaders and nodes that die, freeze or are cut off."""

import asyncio

import pytest

from paddock.kube.kinds import PODS
from paddock.sandbox.github import Fault

LEASE = 8
EVICTED_AT_ONCE = {
    "tolerations": [
        {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}
    ]
}


async def two_replicas(site, **timings):
    leader = await site.start(**{"lease": LEASE} | timings)
    await site.until(lambda: leader.metric("paddock_leader"))
    standby = await site.start(**{"lease": LEASE} | timings)
    assert await standby.metric("paddock_leader") == 0
    return leader, standby


def spread(pod=None):
    selector = {"matchLabels": {"actions-ephemeral-runner": "True"}}
    constraint = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    return {"topologySpreadConstraints": [constraint | {"labelSelector": selector}], **(pod or {})}


async def on_node(site, node):
    return {pod.key.name for pod in await site.pods() if pod.spec.node_name == node}


async def node_of(site, job):
    return (await site.pod(job.runner_name)).spec.node_name


@pytest.mark.parametrize("freed", ["at once", "after a delay"])
async def test_the_leaders_node_is_powered_off_with_runners_on_it(site, freed):
    settings = site.github.settings
    settings.successor_may_close, settings.session_linger, settings.job_lease = freed == "at once", 600, 600
    leader, standby = await two_replicas(site)
    await site.install(minRunners=6, pod=spread(EVICTED_AT_ONCE))
    (doomed,) = await site.start_jobs()
    await site.until_count(site.idle, 6)
    node = await node_of(site, doomed)
    lost = await on_node(site, node)
    assert len(lost) > 1

    leader.kill()
    site.nodes.power_off(node)

    await site.until(lambda: standby.metric("paddock_leader"))
    if freed == "after a delay":
        await site.until_condition("SessionHeld")
        settings.session_linger = 0
    await site.until_ready()
    await site.run_jobs(3)
    await site.until(lambda: len(site.idle()) == 6 and not site.idle() & lost)
    await site.until_count(lambda: on_node(site, node), 1)
    assert await on_node(site, node) == {doomed.runner_name}, "GitHub has not let go of it"
    settings.job_lease = 0
    await site.until_count(lambda: on_node(site, node), 0)
    await site.check_promises(lost=[doomed])


async def test_a_clean_stop_hands_over_the_lease_and_the_session(site):
    site.github.settings.successor_may_close, site.github.settings.session_linger = False, 600
    leader, standby = await two_replicas(site, lease=600)
    await site.install()
    (job,) = await site.start_jobs()

    assert await leader.stop() == 0

    await site.run_jobs()
    assert await standby.metric("paddock_leader") == 1
    await site.finish(job)
    await site.check_promises()


async def test_a_successor_that_cannot_list_the_cluster_starts_nothing_and_makes_way(site):
    leader = await site.start(lease=600)
    await site.install()
    await site.until_ready()
    standby = await site.start(lease=600, kubernetes_call=5)
    standby.wire.refused_lists.add("pods")

    await leader.stop()
    job = site.github.queue_job("linux")

    assert await standby.wait() == 1
    assert "could not be listed in time" in standby.log
    assert [write for write in standby.wire.writes if not write.lease] == []
    await site.start(lease=600)
    await site.until_state("finished", job)
    await site.check_promises()


@pytest.mark.parametrize("mishap", ["frozen", "cut off"])
async def test_a_leader_that_comes_back_writes_nothing_and_exits(site, mishap):
    leader, standby = await two_replicas(site)
    await site.install(minRunners=1)
    (job,) = await site.start_jobs()
    await site.until_count(site.idle, 1)
    await site.until_quiet()
    stop, resume = (leader.freeze, leader.thaw) if mishap == "frozen" else (leader.wire.cut, leader.wire.mend)

    stop()
    await site.until(lambda: standby.metric("paddock_leader"))
    await site.run_jobs(2)
    writes, session = len(leader.wire.writes), site.github.scale_sets[0].session
    resume()

    assert await leader.wait() == 1
    assert "the Lease could not be renewed" in leader.log
    assert [write for write in leader.wire.writes[writes:] if not write.lease] == []
    assert site.github.scale_sets[0].session is session
    await site.finish(job)
    await site.check_promises()


async def test_a_job_on_a_node_that_is_cut_off_finishes_while_its_slot_is_reused(site):
    await site.start()
    await site.install(maxRunners=2, minRunners=2)
    (job,) = await site.start_jobs()
    node = await node_of(site, job)

    site.nodes.partition(node)

    await site.until(lambda: site.github.calls["remove_runner"] >= 3)
    await site.until_count(site.idle, 2)
    assert not (await site.pod(job.runner_name)).deleting
    await site.finish(job)
    await site.until_count(lambda: on_node(site, node), 0)
    await site.check_promises()


async def test_a_job_that_finishes_on_a_cut_off_node_is_not_called_lost_before_the_news_comes(site):
    await site.start(completion_wait=1000)
    await site.install()
    (job,) = await site.start_jobs()
    await site.until(lambda: site.busy_on_record(1))
    site.nodes.partition(await node_of(site, job))
    await site.until(lambda: site.github.calls["remove_runner"])

    site.github.faults.inject(Fault.LATE_EVENT, times=1)
    await site.finish(job)

    await site.until_count(site.runners, 0)
    await site.check_promises()
    assert "JobLost" not in site.controllers[0].log


@pytest.mark.parametrize("returns", [False, True], ids=["for good", "for a while"])
async def test_a_job_on_a_lost_node_is_called_lost_though_no_news_comes(site, returns):
    site.github.settings.job_lease, site.github.settings.late_event_delay = 600, 600
    await site.start(completion_wait=4)
    await site.install()
    (job,) = await site.start_jobs()
    await site.until(lambda: site.busy_on_record(1))
    site.nodes.power_off(node := await node_of(site, job))
    await site.until(lambda: site.github.calls["remove_runner"])

    site.github.faults.inject(Fault.LATE_EVENT, times=1)
    site.github.settings.job_lease = 0
    if returns:
        await site.until(lambda: site.controllers[0].metric("paddock_runners_retired_total"))
        site.nodes.power_on(node)

    (report,) = await site.until(lambda: site.events("JobLost"))
    assert "NodeLost" in report
    await site.check_promises(lost=[job])


async def test_an_idle_runner_that_is_terminating_on_a_silent_node_stops_counting_at_once(site):
    await site.start(lost_node=600, termination=600)
    await site.install(minRunners=1, maxRunners=1)
    (name,) = await site.until_count(site.idle, 1)
    pod = await site.pod(name)

    site.nodes.power_off(pod.spec.node_name)
    await site.kube.delete(PODS, pod)

    await site.until(lambda: site.idle() - {name})
    await site.until_count(site.pods, 1)
    await site.check_promises()


async def test_a_brake_holds_while_most_nodes_are_silent(site):
    await site.start(lost_node=8)
    await site.install(minRunners=3, pod=spread())
    before = await site.until_count(site.idle, 3)

    for node in site.nodes.names:
        site.nodes.partition(node)
    await site.until_condition("NodesSilent")
    await site.until_quiet(9)  # past the usual deadline
    for node in site.nodes.names:
        site.nodes.heal(node)

    await site.until(lambda: no_brake(site))
    assert site.idle() == before
    await site.check_promises()


async def no_brake(site):
    return await site.condition("NodesSilent") is None


async def test_a_leader_that_is_stopped_as_its_session_opens_still_closes_it(site):
    settings = site.github.settings
    settings.session_linger, settings.delay = 600, 0.6
    leader, stopping = await site.start(), []

    def stop_before_the_reply(operation):
        if operation == "open_session" and not stopping:
            stopping.append(asyncio.create_task(leader.stop()))

    site.github.after_write = stop_before_the_reply
    await site.install()
    assert await (await site.until(lambda: stopping))[0] == 0

    assert site.github.scale_sets[0].session is None
    settings.delay = 0
    await site.start()
    await site.run_jobs()
    await site.check_promises()

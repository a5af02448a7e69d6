"""Lost nodes, lost replies, and controllers that die. The status hook is on, so each Runner has an account too."""

import json
import random

import pytest

from paddock.kube.kinds import PODS
from paddock.sandbox.github import Fault
from tests.deployments.site import TIMINGS, deployment, lone_runner, runner_set, served_site

HOOK = {"statusUpdateHook": {"enabled": True}}


@pytest.fixture(scope="module")
async def served(plane, helm):
    async with served_site(plane, helm, timings=TIMINGS | {"lease": "8s"}, runner=HOOK) as site:
        yield site


@pytest.fixture
async def site(served):
    yield served
    await served.clear_and_check()


async def test_what_the_image_writes_in_its_status_stays(site):
    await site.apply(document := lone_runner("hooked"))
    await site.until_condition(document, "Ready")
    written = {"phase": "Idle", "message": "Waiting", "workflow": {"runID": "7"}}
    where = ("-n", site.namespace, f"--as=system:serviceaccount:{site.namespace}:hooked", "--subresource=status")
    await site.plane.kubectl("patch", "runner", "hooked", *where, "--type=merge", "-p", json.dumps({"status": written}))
    await site.until_quiet()
    assert written.items() <= (await site.get(document))["status"].items()


def on_node(name, pool, **spec):
    """Prefers that node, so that replacements can go elsewhere."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
    preference = [{"weight": 100, "preference": term}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preference}}
    return deployment(pool, 2, affinity=affinity, **spec)


async def test_a_job_on_a_node_that_is_cut_off_finishes_and_one_on_a_dead_node_is_reported(site):
    cut, dead = site.nodes.names[:2]
    pools = await site.apply(on_node(cut, "cut"), on_node(dead, "dead"))
    old = await site.until_settled(4)
    for pool in pools:  # A runner is online before its node has reported that it runs.
        await site.until_seen(pool, 2)
    assert {pod["spec"]["nodeName"] for pod in await site.items(PODS)} == {cut, dead}
    job, lost = await site.start_job("cut"), await site.start_job("dead")
    site.killed_on_purpose.append(lost)
    site.nodes.partition(cut)
    site.nodes.power_off(dead)
    (report,) = await site.until(lambda: site.events("JobLost"))
    assert f"{lost.runner_name} was ended while it had a job: NodeLost" in report
    site.github.settings.job_lease = 0
    assert job.runner_name in await site.until_settled(5, without=old - {job.runner_name})
    site.github.finish_job(job)
    await site.until_settled(4, without=old)
    assert job.state == "finished"
    site.nodes.heal(cut)
    site.nodes.power_on(dead)


async def test_a_pod_that_only_looks_unscheduled_keeps_its_job(site):
    await site.apply(document := runner_set("late", 0))
    await site.until_condition(document, "Ready")

    def hold_back(write):
        if write.path.endswith("/pods"):
            site.wire.watch_lag = 2
            if not write.dry_run:
                site.wire.cut()

    site.wire.after_write = hold_back
    try:
        await site.apply(runner_set("late", 1))
        job = await site.start_job("late")
        site.wire.after_write, site.wire.watch_lag = None, 0
        # The controller hears of this while its pod runs, and before it hears of that.
        await site.apply(runner_set("late", 0))
    finally:
        site.wire.mend()
    await site.passes()
    site.github.finish_job(job)
    assert job.state == "finished"


async def test_a_successor_finishes_what_a_killed_leader_began(site):
    """The leader dies just after GitHub has removed a runner, and so before it has removed the pod."""
    await site.apply(deployment("heir", 3), runner_set("heirs", 2, ephemeral=False))
    await site.until_settled(5)
    jobs = [await site.start_job(label) for label in ("heir", "heirs")]
    leader = site.controller
    site.controller = await site.exits.enter_async_context(site.new_controller())
    site.github.after_write = lambda _: leader.kill()
    await site.apply(deployment("heir", 0), runner_set("heirs", 0, ephemeral=False))
    assert await site.until_settled(2) == {job.runner_name for job in jobs}
    assert not leader.running
    await site.passes()
    for job in jobs:
        site.github.finish_job(job)
    await site.until_settled(0)


async def test_jobs_survive_scaling_roll_outs_and_lost_replies(site):
    chance = random.Random(5)
    faults = [Fault.LOST_REPLY, Fault.SERVER_ERROR, Fault.RESET, Fault.EMPTY_BODY, Fault.JOB_AT_REMOVAL]
    site.github.settings.last_moment_job_duration = 0.5
    jobs = [site.github.queue_job(label, duration=chance.uniform(0, 1)) for label in ("wild", "wilder") * 8]
    for turn in range(6):
        site.github.faults.inject(faults[turn % len(faults)], times=2)
        site.wire.after_write = lambda write: not write.lease and chance.random() < 0.1
        image = f"image-{turn // 2}"
        await site.apply(
            deployment("wild", chance.randint(1, 5), image=image),
            runner_set("wilder", chance.randint(1, 5), image=image, ephemeral=False),
        )
        await site.passes(3)
    site.wire.after_write = None
    await site.apply(deployment("wild", 2, image=image), runner_set("wilder", 1, image=image, ephemeral=False))
    await site.until(lambda: all(job.state == "finished" for job in jobs))
    await site.until_settled(3)
    await site.until_quiet()

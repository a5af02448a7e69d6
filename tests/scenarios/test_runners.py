"""Runners that end badly, never start, or are not what they seem."""

import socket
from contextlib import asynccontextmanager

import pytest

from paddock.kube.errors import ApiError
from paddock.kube.kinds import PODS, SECRETS
from paddock.sandbox.github import Fault
from paddock.scalesets.memory import PODS_AT_ONCE


async def test_jobs_get_runners_up_to_the_cap_and_leave_nothing(site):
    controller = await site.start()
    await site.install(minRunners=1, maxRunners=4)
    await site.until_ready()

    await site.run_jobs(12, duration=0.3)

    await site.until_count(site.idle, 1)
    await site.until_count(site.pods, 1)
    assert site.nodes.peak_running <= 4

    async def all_counted():
        return await controller.metric("gha_completed_jobs_total", name="linux") >= 12

    await site.until(all_counted)
    assert await controller.metric("gha_completed_jobs_total", name="linux", job_result="succeeded") == 12
    assert await controller.metric("paddock_job_queue_duration_seconds_count", name="linux") == 12
    await site.check_promises()


async def test_a_busy_runner_that_is_ended_is_reported_and_never_restarted(site):
    controller = await site.start()
    await site.install(maxRunners=3)
    evicted, deleted, starved = jobs = await site.start_jobs(3)
    await site.until(lambda: site.busy_on_record(3))
    site.github.settings.job_lease = 600

    site.nodes.evict(site.namespace, evicted.runner_name)
    await site.kube.delete(PODS, await site.pod(deleted.runner_name))
    site.nodes.oom_kill(site.namespace, starved.runner_name)

    messages = " ".join(await site.until_count(lambda: site.events("JobLost"), 3))
    for job, reason in ((evicted, "Evicted"), (deleted, "PodDeleted"), (starved, "OOMKilled")):
        assert (
            f"{job.runner_name} was ended while it had the job 'build' of example-org/example-repo: {reason}"
            in messages
        )
        assert await controller.metric("paddock_jobs_lost_total", reason=reason) == 1
    await site.run_jobs(2)
    assert starved.runner_name in {runner.name for runner in site.github.runners}
    site.github.settings.job_lease = 0
    await site.until_count(site.runners, 0)
    await site.check_promises(lost=jobs)


async def test_a_process_or_a_sidecar_that_outlives_the_job_is_removed(site):
    await site.start()
    await site.install("hung")
    await site.install(template={"spec": {"containers": [{"name": name, "image": "x"} for name in ("runner", "side")]}})
    await site.run_jobs()
    site.github.faults.inject(Fault.LIVES_ON)
    await site.run_jobs(label="hung")

    await site.until_count(site.pods, 0)
    assert await site.events("JobLost") == []
    await site.check_promises()


async def test_a_job_that_is_reported_complete_too_early_still_finishes(site):
    await site.start()
    await site.install()
    site.github.faults.inject(Fault.EARLY_COMPLETION)
    (job,) = await site.start_jobs()

    await site.until(lambda: site.github.calls["remove_runner"] >= 3)

    assert not (await site.pod(job.runner_name)).deleting
    await site.finish(job)
    await site.check_promises()


async def test_runners_whose_registrations_vanished_are_replaced(site):
    await site.start(audit=1)
    await site.install(minRunners=50)
    survivor, *vanished = await site.until_count(site.idle, 50)
    site.github.faults.inject(Fault.SERVER_ERROR, on="get_runner")
    for name in vanished:
        site.github.drop_runner(name)

    await site.until(lambda: site.github.faults.fired[Fault.SERVER_ERROR] > 5)
    assert site.nodes.started == 50, "only a definite 404 counts"
    site.github.faults.clear()

    assert survivor in await site.until_count(site.idle, 50)
    assert site.nodes.started == 99
    await site.check_promises()


async def test_a_runner_that_github_still_lists_after_its_job_is_a_normal_end(site):
    controller = await site.start()
    await site.install()
    site.github.faults.inject(Fault.STILL_LISTED)

    await site.run_jobs(3)

    await site.until(lambda: not site.github.runners)
    assert await controller.metric("paddock_runners_retired_total", reason="failed") == 0
    await site.check_promises()


@pytest.mark.parametrize(
    ("fault", "reason", "remedy"),
    [
        pytest.param(Fault.EXITS_AT_ONCE, "RunnersFailing", "exit code 0", id="exiting at once"),
        pytest.param(Fault.DEPRECATED, "RunnerTooOld", "Update the runner image", id="too old"),
    ],
)
async def test_runners_that_fail_to_start_are_probed_one_at_a_time_until_they_work(site, fault, reason, remedy):
    # A pod whose exit is reported late must not pass for a healthy runner.
    await site.start(completion_wait=1, max_start_backoff=1, healthy_after=1000)
    await site.install()
    (busy,) = await site.start_jobs()
    site.github.faults.inject(fault)
    waiting = [site.github.queue_job("linux") for _ in range(5)]

    assert remedy in (await site.until_condition(reason)).message
    assert (await site.condition("Ready")).status == "False"
    first_wave = {runner.key for runner in await site.runners()}
    probes = set()

    async def probed_singly():
        alive = [each for each in await site.runners() if each.key not in first_wave]
        assert len(alive) <= 2, "a probe, and the remains of the last"
        probes.update(each.key for each in alive)
        return len(probes) >= 3

    await site.until(probed_singly)
    site.github.faults.clear()

    await site.until_state("finished", *waiting)
    await site.until_ready()
    await site.finish(busy)
    await site.check_promises()


async def test_runners_that_exit_quietly_are_named_however_long_polls_are_held(site):
    site.github.settings.poll_hold = 1000
    site.github.faults.inject(Fault.EXITS_AT_ONCE)
    await site.start(short_poll=1000, github_poll=1000, completion_wait=1)
    await site.install(minRunners=1)

    await site.until_condition("RunnersFailing")


async def test_a_runner_for_a_cancelled_job_goes_without_ever_starting(site):
    await site.start()
    await site.install()
    site.nodes.hold_starts()
    job = site.github.queue_job("linux")
    await site.until_count(site.pods, 1)

    site.github.cancel_job(job)

    await site.until_count(site.runners, 0)
    assert site.nodes.started == 0
    await site.check_promises()


async def test_a_runner_that_takes_a_job_as_it_is_scaled_down_keeps_it(site):
    await site.start()
    await site.install(minRunners=3)
    await site.until_count(site.idle, 3)
    site.github.settings.last_moment_job_duration = 600
    site.github.faults.inject(Fault.JOB_AT_REMOVAL, times=1)

    await site.install(minRunners=1)

    (job,) = await site.until(lambda: site.github.jobs)
    await site.until_count(site.pods, 2)
    assert job.state == "running"
    assert len(site.idle()) == 1
    await site.finish(job)
    await site.check_promises()


async def test_a_runner_that_comes_up_just_after_its_job_was_withdrawn_is_kept_for_it(site):
    await site.start(min_idle=60)
    await site.install()
    site.nodes.hold_starts()
    job = site.github.queue_job("linux")
    (pod,) = await site.until_count(site.pods, 1)
    settings = site.github.settings
    settings.reoffer_delay, settings.assignment_timeout = 600, 0
    await site.until_state("queued", job)

    async def no_job_waits():
        status = (await site.get_set()).status
        return (status.idle_runners, status.jobs_waiting) == (1, 0)

    site.nodes.release_starts()
    await site.until(no_job_waits)
    settings.assignment_timeout, settings.reoffer_delay = 600, 0

    await site.until_state("finished", job)
    assert job.runner_name == pod.metadata.name
    await site.check_promises()


@pytest.mark.parametrize(
    ("mistake", "reason", "quote"),
    [
        pytest.param({"image": "runner:tpyo"}, "ImagePullFailing", "runner:tpyo", id="a mistyped tag"),
        pytest.param({"pod": {"nodeSelector": {"gpu": "yes"}}}, "Unschedulable", "node affinity", id="no node fits"),
    ],
)
async def test_a_pod_that_cannot_start_is_explained_and_left_alone_until_the_template_is_mended(
    site, mistake, reason, quote
):
    await site.start()
    site.nodes.unpullable.add("runner:tpyo")
    await site.install(**mistake)
    job = site.github.queue_job("linux")

    assert quote in (await site.until_condition(reason)).message
    await site.until_quiet()
    assert site.github.calls["register_runner"] == 1
    await site.install()

    await site.until_state("finished", job)
    await site.until_ready()
    await site.check_promises()


async def test_a_pod_that_misses_the_start_deadline_is_replaced(site):
    await site.start(start_deadline=3)
    await site.install()
    site.nodes.hold_starts()
    job = site.github.queue_job("linux")
    (first,) = await site.until_count(site.pods, 1)

    await site.until_condition("StartDeadlineExceeded")
    site.nodes.release_starts()

    await site.until_state("finished", job)
    assert job.runner_name != first.metadata.name
    await site.check_promises()


async def test_a_runner_that_never_connects_is_replaced_while_jobs_wait(site):
    await site.start(phantom=1, healthy_after=0.5)
    await site.install()
    site.github.faults.inject(Fault.NEVER_CONNECTS)
    job = site.github.queue_job("linux")

    await site.until_condition("RunnersOffline")
    site.github.faults.clear()

    await site.until_state("finished", job)
    await site.until_ready()
    await site.check_promises()


async def test_a_runner_beyond_the_quota_waits_its_turn_and_is_no_failure(site):
    controller = await site.start()
    metadata = {"namespace": site.namespace, "name": "one-pod"}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": {"pods": "1"}}}

    async def quota_is_counted():
        return (await site.plane.apply([quota]))[0].get("status", {}).get("used")

    await site.until(quota_is_counted)
    await site.install()
    (first,) = await site.start_jobs()
    second = site.github.queue_job("linux")

    assert "one-pod" in (await site.until_condition("QuotaExceeded")).message
    await site.finish(first)

    await site.until_state("finished", second)
    assert await controller.metric("paddock_runners_created_total") == 2
    assert await controller.metric("paddock_runners_retired_total", reason="failed") == 0
    await site.check_promises()


async def test_runners_that_queue_behind_a_hanging_webhook_do_not_each_try_it(site):
    await site.start()
    await site.install()
    await site.until_ready()
    await site.until_quiet()
    before = len(await site.kube.list(SECRETS, site.namespace))

    async with hanging_webhook(site):
        jobs = [site.github.queue_job("linux") for _ in range(2 * PODS_AT_ONCE)]
        await site.until(lambda: sum(write.path.endswith("/pods") for write in site.writes()) > PODS_AT_ONCE)
        assert len(await site.kube.list(SECRETS, site.namespace)) - before <= PODS_AT_ONCE

    await site.until_state("finished", *jobs)
    await site.check_promises()


@asynccontextmanager
async def hanging_webhook(site):
    """Each new pod of the site's namespace is refused after a second's wait."""

    async def in_force():
        spec = {"containers": [{"name": "a", "image": "a"}]}
        try:
            await site.kube.dry_run(PODS, PODS.manifest({"namespace": site.namespace, "name": "a"}, spec=spec))
        except ApiError as error:
            return "failed calling webhook" in str(error)

    with socket.create_server(("127.0.0.1", 0)) as silent:
        webhook = {
            "name": "silent.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{silent.getsockname()[1]}"},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 1,
        }
        configuration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": site.namespace},
            "webhooks": [webhook],
        }
        await site.plane.apply([configuration])
        await site.until(in_force)
        yield
        await site.delete([configuration])


async def test_a_runner_whose_record_is_forced_away_finishes_its_job(site):
    await site.start()
    await site.install()
    (job,) = await site.start_jobs()
    where = ("-n", site.namespace, "ephemeralrunner", job.runner_name)
    await site.plane.kubectl("patch", *where, "--type=merge", '-p={"metadata":{"finalizers":null}}')
    await site.plane.kubectl("delete", *where)

    await site.until(lambda: site.github.calls["remove_runner"])

    await site.finish(job)
    await site.check_promises()

"""The status page, in a real browser."""

import socket
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest

from paddock.cli.endpoints import Address
from paddock.cli.page import DEFAULT_ADDRESS
from paddock.insight.history import ALL, HOUR, History
from paddock.insight.overview import Health, Jobs, Pool, Waits
from paddock.insight.roster import run_url
from paddock.sandbox.errors import SandboxError
from tests.deployments.site import deployment
from tests.seeing.browser import open_browser
from tests.seeing.common import apply, start_both_modes

MARKUP = """<img src=x onerror="document.title='hit'"></a><script>document.title='hit'</script> &amp; ünï"""


async def test_the_page_follows_the_cluster_and_keeps_markup_as_text(site):
    leader = await start_both_modes(site)
    await site.until(lambda: leader.metric("paddock_leader"))
    await site.install("builders", maxRunners=1)
    await site.install("broken", githubConfigSecret="never-made", spec={"runnerScaleSetLabels": ["<b>bold</b>"]})
    await apply(site, deployment("older"))
    standby = await start_both_modes(site)

    async with open_browser() as browser:
        await browser.open(f"http://{standby.page_address}/")
        await browser.until_shown("#replica", "Seen from a standby")
        assert "<b>bold</b>" in await browser.until_shown("#pools tbody", "Stalled")
        await browser.until_shown("#pools .problem", "never-made does not exist")
        await browser.until_shown("#runners tbody", f"{site.namespace}/older")

        (job,) = await site.start_jobs(label="builders", name=MARKUP)

        assert job.runner_name in await browser.until_shown("#runners tbody", MARKUP)
        await browser.until_shown("#pools .problem", "AtCapacity")
        await browser.until_shown("#jobs .figures", "1 running")
        await site.until(lambda: browser.evaluate("document.querySelector('#waits .dots').getAttribute('d')"))
        # The charts are sampled, so they follow the figures by a moment.
        await site.until(lambda: browser.evaluate("document.querySelector('#jobs .area.blue').getBBox().height > 0"))
        run = next(each.status.workflow_run_id for each in await site.runners() if each.key.name == job.runner_name)
        link = await browser.evaluate("document.querySelector('#runners a').href")
        assert link == f"{site.github.url}/example-org/example-repo/actions/runs/{run}"
        assert await browser.evaluate(
            "[document.title, document.querySelectorAll('main img, main script, td.text b').length]"
        ) == ["Paddock", 0]
        loaded = await browser.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")
        assert {url.split("/")[2] for url in loaded} == {standby.page_address}

        await browser.click(f"{site.namespace}/broken")
        await browser.until_shown("#runners h2", "none")
        await browser.until_shown("#jobs .figures", "0 running")
        await browser.click("Show all")
        await browser.until_shown("#runners tbody", MARKUP)

        await leader.stop()
        await site.until(lambda: browser.evaluate("document.querySelector('#replica').innerText.startsWith('Led by')"))
        await standby.stop()
        await browser.until_shown("#banner", "does not answer")
        assert await browser.texts("#replica") == ["Not live"]


async def test_the_page_is_read_only_and_a_taken_port_stops_only_those_who_asked_for_it(site):
    controller = await site.start()
    url = f"http://{controller.page_address}/state.json"
    async with aiohttp.ClientSession() as http:
        assert (await http.get(url, headers={"Host": "localhost:1234"})).status == 200
        assert (await http.get(url, headers={"Host": "rebound.example"})).status == 421
        assert (await http.post(url)).status == 405

    with pytest.raises(SandboxError, match=f"--status-addr: cannot listen on {controller.page_address}"):
        await site.start(f"--status-addr={controller.page_address}")

    class WithoutTheFlag(site.controller_class):
        def _subcommand(self, group):
            return ("run",)

    site.controller_class = WithoutTheFlag
    with socket.socket() as squatter:
        with suppress(OSError):  # Taken all the same.
            squatter.bind(Address.parse(DEFAULT_ADDRESS, ""))
            squatter.listen()
        assert "going on without the status page" in (await site.start()).log


@pytest.mark.parametrize(
    ("server", "repository", "run"),
    [
        ("javascript:alert(1)//", "a/b", "1"),
        ("https://github.example", "../../x", "1"),
        ("https://github.example", "a/b", "1/../../x"),
        ("https://github.example", "", "0"),
    ],
)
def test_only_a_real_run_gets_a_link(server, repository, run):
    assert run_url(server, repository, run) == ""


def test_history_keeps_an_hour_with_its_peaks_in_little_room():
    history = History()
    for second in range(0, 2 * HOUR, 2):
        running, longest = (99, 77.0) if second == HOUR + 100 else (second % 7, 1.0)
        busy = Pool(
            "K", "n", "busy", Health.READY, jobs=Jobs(0, running), recent_waits=Waits(1, 1, longest, str(second))
        )
        history.record([busy, Pool("K", "n", "idle", Health.READY)], second)

    points = history.points(ALL)
    assert points[0].at <= second - HOUR <= points[1].at
    assert len(points) < 400
    assert (max(each.running for each in points), max(each.longest_wait for each in points)) == (99, 77)
    assert len(history.points("K/n/idle")) == 1
    history.record([], second)
    assert history.points("K/n/busy") == []


def test_the_wheel_holds_the_page(tmp_path):
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, root]
    subprocess.run(command, check=True)

    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        packed = {Path(name).name for name in wheel.namelist() if name.startswith("paddock/insight/page/")}
    assert packed == {file.name for file in (root / "src/paddock/insight/page").iterdir()} > {"index.html"}

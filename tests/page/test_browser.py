"""The page and the report in headless Chromium, on a real daemon. The tests share its runs."""

import json
import re
import signal

import pytest

from tests.sample import ENOUGH, counts
from tools.harness import run, until

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = '</script><img src=x onerror="document.title=1"><!-- $data &amp;'
# The number of pixels of a plot that have a colour: the grid and the axes are grey.
INK = """canvas => {
  const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((red, i) => i % 4 == 0 && Math.abs(red - data[i + 2]) > 80).length;
}"""


def measure(client, name, batches=(300, 1000, ENOUGH), **fields):
    client.start(name, **fields)
    for seed, events in enumerate(batches):
        client.send_counts(name, counts(events, seed), seconds=10)
    return client.result(name)


def expect_plots(tab):
    expect(tab.locator("canvas")).to_have_count(4)
    for canvas in tab.locator("canvas").all():
        until(lambda canvas=canvas: canvas.evaluate(INK) > 100)


def test_page_follows_runs_from_nothing_to_their_end(daemon, tab):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(daemon.url)
    expect(tab.get_by_role("status")).to_have_text("unknown no run yet")
    with daemon.client() as client:
        early = measure(client, "silica", (300, 1000), stop={"max_seconds": 100})
        expect(tab.locator("#decision")).to_have_text("continue")
        expect(tab.locator("#message")).to_have_text(early["message"])
        expect_plots(tab)
        client.send_counts("silica", counts(ENOUGH), seconds=10)
        median = client.result("silica")["summary"]["median_radius_nm"]["value"]
        expect(tab.get_by_role("status")).to_have_text("stop precise")
        expect(tab.locator("#figures")).to_contain_text(f"{median:.3f} nm")
        client.end("silica")
        expect(tab.get_by_role("status")).to_have_text("ended precise")
        client.start("next")
        expect(tab).to_have_title("continue · next · sasstream")
        expect(tab.locator("canvas")).to_have_count(0)
    tab.get_by_role("link", name="silica").click()
    expect(tab.locator("h1")).to_have_text("silica")
    expect_plots(tab)
    expect(tab.locator("#saved")).to_contain_text("70 s of beam saved")
    assert all(url.startswith(f"{daemon.url}/") for url in requests)


def test_names_and_metadata_stay_text_and_fit_a_phone(daemon, tab, tmp_path):
    with daemon.client() as client:
        measure(client, MARKUP, metadata={MARKUP: MARKUP, "long": "x" * 2000})
    done = run("report", daemon.storage, "--out", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    tab.set_viewport_size({"width": 360, "height": 740})
    for url in ((tmp_path / "report.html").as_uri(), f"{daemon.url}/report", daemon.url):
        requests = []
        tab.on("request", lambda request, requests=requests: requests.append(request.url))
        tab.goto(url)
        expect(tab.locator("h1")).to_have_text(MARKUP)
        expect(tab.locator("#metadata")).to_contain_text(2 * MARKUP)
        expect_plots(tab)
        assert tab.locator("img").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert url == daemon.url or requests == [url]


def test_stop_turns_unknown_when_the_daemon_hangs_or_dies(daemon, tab):
    with daemon.client() as client:
        measure(client, "gold")
    tab.goto(daemon.url)
    decision = tab.locator("#decision")
    expect(decision).to_have_text("stop")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        expect(decision).to_have_text("unknown")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    expect(decision).to_have_text("stop")
    daemon.kill()
    daemon.start(wait=False)
    tab.route("**/api/*", lambda route: route.abort())  # however soon it is back
    expect(tab).to_have_title(re.compile("^unknown"))
    tab.unroute_all()
    expect(decision).to_have_text("stop")


def test_answer_that_a_proxy_kept_is_no_stop(daemon, tab):
    with daemon.client() as client:
        measure(client, "kept")
        kept = json.dumps(client.status("kept"))
    tab.route("**/api/decision*", lambda route: route.fulfill(body=kept))
    tab.goto(daemon.url)
    expect(tab.locator("h1")).to_have_text("kept")
    expect(tab.locator("#decision")).to_have_text("unknown")

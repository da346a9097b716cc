"""The dashboard and the report in headless Chromium, with no internet. Screenshots are left in pytest's folder."""

import os
import shutil

import pandas as pd
import pytest
from hostile import HOSTILE, SCRIPT
from playwright.sync_api import expect, sync_playwright
from pools import QUICK, SMALL, table

from ccladder.orchestrator import Campaign
from ccladder.orchestrator.snapshots.publisher import Publisher

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CCLADDER_REQUIRE_CHROMIUM") else pytest.skip)("Chromium is not installed")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@pytest.fixture
def page(browser):
    """It fails the test if a page breaks, or asks for anything from elsewhere.

    The pages' own policy is set aside, so that text which became a script would run.
    """
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}, bypass_csp=True), []
    page.set_default_timeout(120_000)
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(r.url))
    yield page
    page.close()
    assert not faults


def ids(page):
    return page.locator("#rows tbody tr:visible td:nth-child(2)").evaluate_all("all => all.map(c => c.dataset.key)")


def test_the_dashboard_follows_a_campaign_from_empty_to_finished(ccladder, page, monkeypatch, tmp_path):
    def look(state):
        assert page.evaluate("window.ran") is None
        page.screenshot(path=tmp_path / f"{state}.png", full_page=True)

    names = [*HOSTILE, *SMALL[len(HOSTILE) : 11], f"{SCRIPT} broken", "wax", "twin"]
    pool = pd.DataFrame({"id": names, "smiles": [*SMALL[:11], "C1CC", "C" * 18, "[H]O[H]"]})
    settings = {"property": QUICK[1], "reference": QUICK[3], "workers": 2, "memory": "1GB", "target": "0.01 kcal/mol"}
    campaign = Campaign.create(pool, dir=tmp_path / "my screen", budget=9, **settings)
    url = ccladder.start("dashboard", "my screen", "--port", 0).stdout.readline().strip()
    page.goto(url)
    expect(page.get_by_role("heading", name="Nothing to show yet")).to_be_visible()
    look("empty")

    watching, publish_if_due = [], Publisher.publish_if_due

    def held_up(publisher):
        """The controller waits here, once it has a result, until it has been looked at."""
        if not watching and publisher._filler.counts()["done"]:
            publisher.publish("running")
            expect(page.locator("#work rect.bar").first).to_be_visible()
            expect(page.locator("#state")).to_have_text("running")
            expect(page.locator("#overview")).to_contain_text("of 2 busy")
            look("running")
            watching.append(ccladder.start("status", "my screen", "--watch"))
            assert "calculations done" in watching[0].stderr.readline()
        publish_if_due(publisher)

    monkeypatch.setattr(Publisher, "publish_if_due", held_up)
    campaign.resume()
    expect(page.locator("#state")).to_have_text("budget spent")
    assert page.locator("#charts svg.chart").count() == 4
    assert page.locator("#work rect.bar").count() == len(campaign.attempts())
    assert page.locator("#rows svg.molecule").count() == len(pool) - 1
    assert ids(page) == names
    said = watching[0].communicate()[0]
    for shown in (said, page.locator("#failures").inner_text()):
        assert "1 too large for a worker's memory" in shown and "my screen' --memory" in shown
        assert "1 not usable as given" in shown and f"{SCRIPT} broken" in shown
    look("finished")

    results = campaign.results()
    computed = results["id"][:5][results["source"] == "computed"].iloc[0]
    page.locator("#rows").get_by_role("link", name=computed, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(computed)
    expect(page.locator("main")).to_contain_text(campaign.attempts()["host"][0])
    assert page.locator("svg.molecule circle").count() > 1
    look("computed")
    page.goto(url.replace("/?", f"/candidate/{results['source'].tolist().index('predicted')}?"))
    expect(page.locator("#why")).to_contain_text("not sent to the reference")
    assert page.locator(".neighbours svg.molecule").count() == 4
    look("predicted")

    shown = ccladder("show", "my screen", computed, "--json")
    (request,) = (request for request in shown["requests"] if request["level"] == shown["level"])
    energies = [c["energies"]["ccsd(t)"] for c in request["calculations"] if "ccsd(t)" in c["energies"]]
    assert abs(energies[1] - energies[0]) * 27.211386 == pytest.approx(shown["value"])
    assert all(c["attempts"] and c["geometry"] and c["versions"] for c in request["calculations"])
    assert sum(shown["site"]["losses"]) == pytest.approx(1, abs=1e-3)
    twin, water = campaign.show("twin"), campaign.show(row=SMALL.index("O"))
    assert {found["formula"] for found in water["requests"][0]["calculations"]} == {"H2O"}
    assert twin["requests"] == water["requests"] and "duplicate" in twin["why"]
    assert sorted(path.name for path in tmp_path.iterdir() if path.suffix != ".png") == ["my screen"]
    assert not (tmp_path.parent / "x").exists()


def test_a_failing_campaign_shows_the_cause_and_the_commands_that_mend_it(page, tmp_path):
    (tmp_path / "site.toml").write_text('timeout = "0.001s"')
    settings = {"property": QUICK[1], "reference": QUICK[3], "workers": 1, "site": tmp_path / "site.toml"}
    with Campaign.run("O", dir=tmp_path / "c", **settings).dashboard(0) as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("failed")
        expect(page.locator(".tile").first).to_contain_text("not known yet")
        expect(page.locator("#failures")).to_contain_text(f"ccladder retry {tmp_path}/c --cause timeout")
        assert page.locator("#work rect.bar.red").count() >= 3
        page.screenshot(path=tmp_path / "failing.png", full_page=True)
        page.locator("#failures a").click()
        expect(page.locator("#why")).to_contain_text("ran past the limit")
        page.screenshot(path=tmp_path / "failed.png", full_page=True)
        page.goto(url)
    expect(page.locator("#offline")).to_be_visible()


def test_the_dashboard_and_the_report_search_and_sort_alike(browser, page, tmp_path):
    rows = table(60)
    rows.loc[: len(HOSTILE) - 1, "id"] = HOSTILE
    rows = rows.rename(columns={"dft": SCRIPT})
    campaign = Campaign.replay(rows, "cc", cheap=[SCRIPT], units="eV", budget=15, find="lowest 5", dir=tmp_path / "<b>")
    campaign.report(report := tmp_path / "report.html")
    results = campaign.results()
    lowest = results.sort_values("value", kind="stable")["id"].tolist()
    strict = browser.new_page()  # under the pages' own policy
    with campaign.dashboard(0) as url:
        for tab, address in ((page, url), (page, report.as_uri()), (strict, report.as_uri())):
            tab.goto(address)
            assert ids(tab) == list(rows["id"][:25])
            tab.get_by_role("link", name="Value, eV").click()
            expect(tab.locator("th[aria-sort=ascending]")).to_be_visible()
            assert ids(tab) == lowest[:25]
            tab.get_by_role("link", name="Next").click()
            expect(tab.locator("#range")).to_have_text("26–50 of 60")
            assert ids(tab) == lowest[25:50]
            tab.get_by_label("Source").select_option("computed")
            expect(tab.locator("#range")).to_have_text("1–15 of 15")
            tab.get_by_label("Source").select_option("")
            tab.get_by_label("Search").fill("<SCRIPT>")
            expect(tab.locator("#range")).to_have_text("1–1 of 1")
            assert ids(tab) == [SCRIPT] and tab.evaluate("window.ran") is None
    assert str(tmp_path) not in report.read_text()
    campaign.show(SCRIPT, output=tmp_path / "one.html")
    page.goto((tmp_path / "one.html").as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(SCRIPT)
    assert page.evaluate("window.ran") is None

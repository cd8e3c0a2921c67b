"""What needs many nodes, on the simulated cluster."""

import pytest
from selenium.webdriver import Keys

VIEWS = {
    "": ".chart canvas",
    "map?by=bandwidth": ".cores[style*=unknown]",
    "map?by=load": ".cores",
    "timeline": ".plan",
    "jobs": ".progress",
    "jobs/1": ".events li",
    "nodes": "td .meter",
    "nodes/dense-1": ".chart canvas",
    "apps": ".gallery canvas",
    "apps/wing-cfd": "td .meter",
}
LIT_CORES = """
    const lit = [...document.querySelectorAll(".cores.lit")];
    return lit.reduce((cores, path) => cores + path.getAttribute("d").split("M").length - 1, 0);
"""


@pytest.mark.parametrize("display", [(1280, 720, "light"), (2560, 1440, "dark")])
def test_every_view_fits_the_screen_and_says_that_it_is_simulated(demo, display):
    demo.set_display(*display)
    demo.find(f"html[data-theme={display[2]}]")
    for route, selector in VIEWS.items():
        demo.go(route)
        demo.find(selector)
        assert demo.find(".simulated").is_displayed()
        assert demo.run("return document.documentElement.scrollWidth") <= display[0], route
        assert not {"NaN", "undefined"} & set(demo.find("main").text.split()), route


def test_keys_alone_light_up_a_job(rankwise, demo):
    demo.set_display(1440, 1400)
    running = [job for job in rankwise.json("top")["jobs"] if job["state"] == "running"]
    job = max(running, key=lambda job: job["end_time"])
    demo.press("2")
    demo.find("nav [aria-current=page]", "Map")
    demo.press("/", f"{job['id']} {job['app']}", Keys.ESCAPE)

    def tab_reaches_job():
        demo.press(Keys.TAB)
        return demo.texts(".picks :focus b") == [job["id"]]

    demo.until(tab_reaches_job, "the job to have the focus")
    demo.press(Keys.ENTER)
    demo.until(lambda: demo.run(LIT_CORES) == job["ranks"], "each rank to be lit")
    demo.press(Keys.ESCAPE)
    demo.until(lambda: demo.texts(".cores.lit, .cores.dim") == [], "the light to go")


def test_the_chosen_theme_is_kept(demo):
    demo.click(".top button", "dark")
    demo.driver.refresh()
    demo.find("html[data-theme=dark]")
    demo.click(".top button", "light")
    demo.find("html[data-theme=light]")


def test_a_job_far_back_in_the_queue_has_a_reason(rankwise, page):
    rankwise("up", "--demo", "--demo-nodes", "8", "--demo-jobs", "400")
    page.open(rankwise("dashboard", "--url").stdout)
    page.go("jobs?state=waiting&page=4")
    page.find(".pager", "161–")
    page.until(lambda: all(page.texts("td.wide")), "a reason in every row")

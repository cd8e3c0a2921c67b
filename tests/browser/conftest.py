import pytest

from support.browser import Browser


@pytest.fixture(scope="session")
def browser():
    with Browser() as opened:
        yield opened


@pytest.fixture
def page(browser, rankwise):
    """The browser. A script error or a breach of the content policy fails the test."""
    browser.set_display(1440, 900)
    yield browser
    browser.driver.get("about:blank")
    assert browser.complaints() == []


@pytest.fixture
def live(page, rankwise):
    """On a real coordinator and agent."""
    page.open(rankwise("dashboard", "--url").stdout)
    page.find(".link.live")
    return page


@pytest.fixture
def demo(page, rankwise):
    rankwise("up", "--demo")
    page.open(rankwise("dashboard", "--url").stdout)
    page.find(".link.live")
    return page

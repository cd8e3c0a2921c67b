"""The dashboard in Debian's Chromium, without a screen."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

PATIENCE = 60
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def demo(*options: str) -> Iterator[Callable[..., str]]:
    """For scripts: a demo in a state directory of its own, and a way to run commands on it."""
    program = Path(__file__).resolve().parents[2] / "build" / "bin" / "rankwise"
    with tempfile.TemporaryDirectory() as home:

        def rankwise(*arguments: str) -> str:
            env = {**os.environ, "RANKWISE_HOME": home}
            done = subprocess.run([program, *arguments], env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout.strip()

        rankwise("up", "--demo", *options)
        try:
            yield rankwise
        finally:
            rankwise("down")


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver: Any = webdriver.Chrome(service=service, options=options)
        self.set_display(1440, 900)

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()

    def set_display(self, width: int, height: int, theme: str = "light") -> None:
        metrics = dict(width=width, height=height, deviceScaleFactor=1, mobile=False)
        features = [dict(name="prefers-color-scheme", value=theme)]
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", dict(features=features))

    def open(self, url: str) -> None:
        self.driver.get("about:blank")
        self.driver.get(url)

    def go(self, route: str) -> None:
        self.run("location.hash = arguments[0]", f"#/{route}")

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def texts(self, selector: str) -> Any:
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def until(self, probe: Callable[[], Any], what: str) -> Any:
        """The probe's first true result. The page may change under it meanwhile."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                if result := probe():
                    return result
            except WebDriverException:
                pass
            time.sleep(0.05)
        raise AssertionError(f"gave up waiting for {what}; the page says {self.texts('body')}")

    def find(self, selector: str, text: str = "") -> Any:
        """Waits for an element that has this text in it."""

        def probe() -> Any:
            found = self.driver.find_elements(By.CSS_SELECTOR, selector)
            return next((one for one in found if text in one.get_property("textContent")), None)

        return self.until(probe, f"{selector} with '{text}'")

    def click(self, selector: str, text: str = "") -> None:
        self.until(lambda: self.find(selector, text).click() or True, f"a click on {selector}")

    def complaints(self) -> list[str]:
        """What the console got since the last call, apart from requests that failed."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["source"] != "network"]

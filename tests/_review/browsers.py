"""One interface to Chromium (Playwright) and Firefox (Selenium), for pages opened from disk."""

import shutil
from contextlib import contextmanager

import pytest


class Browser:
    """The queries that need only `evaluate`."""

    def get_texts(self, selector):
        """Return the text of each rendered element that matches `selector`."""
        elements = f"[...document.querySelectorAll({selector!r})]"
        return self.evaluate(f"{elements}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def get_text(self, selector):
        return " ".join(self.get_texts(selector))


class Chromium(Browser):
    def __init__(self, tab, directory):
        self.tab, self.directory, self.problems = tab, directory, []
        tab.on("pageerror", lambda error: self.problems.append(error))
        tab.on("console", lambda message: self.problems.append(message.text))
        tab.on("request", lambda call: call.is_navigation_request() or self.problems.append(call))
        tab.on("dialog", lambda dialog: dialog.accept())

    def open(self, path):
        self.tab.goto(path.as_uri())

    def evaluate(self, expression):
        return self.tab.evaluate(expression)

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def type(self, text):
        self.tab.keyboard.type(text)

    def click(self, selector, click_count=1):
        self.tab.locator(selector).first.click(click_count=click_count)

    def select(self, selector, value):
        self.tab.select_option(selector, value)

    def resize(self, width, height):
        self.tab.set_viewport_size({"width": width, "height": height})

    def take_screenshot(self, path):
        self.tab.screenshot(path=path)

    def download_export(self, path):
        with self.tab.expect_download() as download:
            self.press("Alt+x")
        download.value.save_as(path)

    def load_export(self, path):
        self.tab.set_input_files("#file", path)
        self.tab.locator("#message", has_text="Loaded").or_(
            self.tab.get_by_text("not an")
        ).wait_for()


class Firefox(Browser):
    def __init__(self, selenium, driver, directory):
        self.selenium, self.driver, self.directory, self.problems = selenium, driver, directory, []
        driver.script.add_javascript_error_handler(self.problems.append)

    def open(self, path):
        self.driver.get(path.as_uri())

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def press(self, *keys):
        actions, codes = self._create_actions(), self.selenium.Keys
        for key in keys:
            if key.startswith("Alt+"):
                actions.key_down(codes.ALT).send_keys(key[-1]).key_up(codes.ALT)
            else:
                actions.send_keys(getattr(codes, key.upper().replace("ARROW", "ARROW_")))
        actions.perform()

    def type(self, text):
        self._create_actions().send_keys(text.replace("\n", self.selenium.Keys.RETURN)).perform()

    def click(self, selector, click_count=1):
        element = self._find_element(selector)
        if click_count == 1:
            element.click()
        else:
            self._create_actions().double_click(element).perform()

    def select(self, selector, value):
        self._find_element(f'{selector} option[value="{value}"]').click()

    def resize(self, width, height):
        self.driver.set_window_size(width, height)

    def take_screenshot(self, path):
        self.driver.save_screenshot(path)

    def download_export(self, path):
        download = self.directory / "reviewed.csv"
        self.press("Alt+x")
        self._wait_until(lambda: download.exists() and download.stat().st_size)
        download.replace(path)

    def load_export(self, path):
        self._find_element("#file").send_keys(str(path))
        self._wait_until(lambda: any(w in self.get_text("#message") for w in ("Loaded", "not an")))

    def _create_actions(self):
        return self.selenium.ActionChains(self.driver, duration=0)

    def _find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def _wait_until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, timeout=30, poll_frequency=0.05).until(lambda _: condition())


def find_program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"needs {names[0]}")


@contextmanager
def launch_chromium(directory):
    playwright = pytest.importorskip("playwright.sync_api")
    executable = find_program("chromium")
    with playwright.sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=executable).new_context()
        yield Chromium(context.new_page(), directory)


@contextmanager
def launch_firefox(directory):
    selenium = pytest.importorskip("selenium.webdriver")
    options = selenium.FirefoxOptions()
    options.binary_location = find_program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.enable_bidi = True
    options.unhandled_prompt_behavior = "accept"
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(directory))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with selenium.Firefox(options, selenium.FirefoxService(find_program("geckodriver"))) as driver:
        yield Firefox(selenium, driver, directory)

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# Generous, as a cold kernel may be compiled while the page waits.
PATIENCE_MILLISECONDS = 60_000
# Shadows and gradients are slow to paint without a GPU, and no test looks at them.
PLAIN_PAINT = """document.adoptedStyleSheets = [new CSSStyleSheet()];
document.adoptedStyleSheets[0].replaceSync("* { box-shadow: none !important; background: none !important }");"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need `chromium` on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking", "--disable-gpu", "--kiosk"]
        with playwright.chromium.launch(executable_path=chromium, args=arguments) as launched:
            yield launched


@pytest.fixture
def new_page(browser):
    """Opens pages that share no storage. An error in a page's scripts fails the test."""
    contexts, errors = [], []

    def open_page():
        contexts.append(browser.new_context(viewport={"width": 900, "height": 600}, reduced_motion="reduce"))
        contexts[-1].add_init_script(PLAIN_PAINT)
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors

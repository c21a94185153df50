"""A plugin for the modules that use a browser. `show` needs the module's own fixture `job`."""
import pytest
from browser import chromium
from web_page import page_opener


@pytest.fixture(scope="module")
def browser():
    with chromium() as tab:
        yield tab


@pytest.fixture
def show(job, browser, request):
    with page_opener(job, browser, request.node.originalname) as opener:
        yield opener

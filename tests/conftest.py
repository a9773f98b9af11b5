import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import needs
from tests.support.closed_port import CLOSED

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# No test may reach a developer's own provider or database.
for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "SEATLAB_MODEL", "DATABASE_URL"):
    os.environ.pop(name, None)
os.environ["OPENAI_BASE_URL"] = f"http://{CLOSED}/v1"
# Nor may a bot's browser reach another host: its files come from this folder or not at all.
os.environ["SEATLAB_WEB_COPIES"] = str(Path(__file__).parent / "projects" / "scripts" / "_web")
os.environ["ANTHROPIC_BASE_URL"] = f"http://{CLOSED}"


@pytest.fixture(scope="module")
def browser():
    """Playwright's sync API holds this thread's event loop, so the fixture ends with its module."""
    from playwright.sync_api import sync_playwright

    executable = needs.chromium()
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()

"""Headless Chromium at a live server, whose jobs the tests run themselves."""

import csv
import shutil
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from ogive.service.domain.services import Services
from ogive.service.settings import Settings
from tests.support.api import ADMIN_KEY
from tests.support.live import Deployment

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
PHONE = {"width": 390, "height": 800}

needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=60_000)


@contextmanager
def served(folder, **settings):
    with Deployment(None, folder) as deployment:
        deployment.settings |= settings
        server = deployment.serve("--no-worker")
        own = Settings(data_dir=folder / "ogive-data", admin_key=ADMIN_KEY)
        with closing(Services(own)) as server.services:
            yield server


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def passes_in(download):
    with download.value.path().open(encoding="utf-8-sig") as file:
        return {row["Candidate"] for row in csv.DictReader(file) if row["Result"] == "pass"}

"""The explorer in JupyterLab, in real Chromium."""

import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

CELL = """
import workbench as wb

def workload(load):
    big = {"name": "c", "resources": {"requests": {"cpu": "999"}}}
    stuck = {"kind": "Pod", "metadata": {"name": "stuck"}, "spec": {"containers": [big]}}
    return wb.workloads.batch_cluster(nodes=4, hours=0.5, load=load).extend([stuck])

wb.explorer(workload)
"""
MARKUP = '<img src=x onerror="window.injected=1">'
PATIENCE = 90


@pytest.fixture
def notebook_address(chromium, tmp_path):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "explorer.ipynb")
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / f".{name}") for name in ("CONFIG", "DATA", "RUNTIME")}
    token = secrets.token_hex()
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (tmp_path / "server.log").open("w") as log:
        environment = {**os.environ, **folders, "JUPYTER_TOKEN": token}
        server = subprocess.Popen([*command, *offline], cwd=tmp_path, env=environment, stdout=log, stderr=log)
    try:
        yield f"http://127.0.0.1:{port_of(server, tmp_path)}/lab/tree/explorer.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def port_of(server, folder):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        for path in (folder / ".RUNTIME").glob("jpserver-*.json"):
            if (text := path.read_text()).endswith("}"):
                return json.loads(text)["port"]
        time.sleep(0.1)
    pytest.fail(f"JupyterLab did not start:\n{(folder / 'server.log').read_text()}")


@pytest.fixture
def page(chromium):
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 1700})
        page.set_default_timeout(PATIENCE * 1000)
        yield page


def test_a_user_explores_in_jupyterlab(notebook_address, page, tmp_path):
    page.goto(notebook_address)
    expect(page.get_by_text("| Idle")).to_be_visible()
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    output = page.locator(".jp-OutputArea")
    expect(output).to_contain_text("Now: 1.34")
    picture = output.locator("img.widget-image")
    expect(picture).to_have_js_property("naturalWidth", 1100)

    def slider(name):
        return output.locator(".widget-slider", has_text=name)

    first = picture.get_attribute("src")
    slider("max backoff").locator(".noUi-handle").press("ArrowRight")
    expect(output).to_contain_text("Now: 1.34, backoff 1s to 20s")
    expect(output).to_contain_text("Baseline: 1.34, backoff 1s to 10s")
    expect(picture).not_to_have_attribute("src", first)

    output.locator(".widget-dropdown select").select_option(label="1.32")
    expect(output).to_contain_text("Now: 1.32")
    output.get_by_role("button", name="Pin as baseline").click()
    expect(output).to_contain_text("Baseline: 1.32, backoff 1s to 20s")

    pinned = picture.get_attribute("src")
    readout = slider("time (s)").locator(".widget-readout")
    readout.fill("1200")
    readout.press("Enter")
    expect(output).to_contain_text("At 1200 s, default/stuck is in")
    expect(picture).not_to_have_attribute("src", pinned)
    expect(page.get_by_text("| Idle")).to_be_visible()
    page.screenshot(path=tmp_path / "explorer.png")

    name = output.locator(".widget-combobox input, input[list]")
    name.fill(MARKUP)
    name.press("Enter")
    expect(output).to_contain_text(f"{MARKUP!r} was never pending")
    assert page.evaluate("window.injected") is None

    output.locator(".widget-select option", has_text="default/stuck").click()
    expect(name).to_have_value("default/stuck")

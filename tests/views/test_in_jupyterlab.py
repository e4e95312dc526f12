"""A student's session in real JupyterLab."""

import re

import pytest
from jupyterlab_page import CHROMIUM, KERNEL, jupyterlab
from playwright.sync_api import expect

from labkit import tables
from labkit.course.handout import init
from labkit.joins.answer import answer


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_run_all_drag_the_slider_change_the_cache_path_and_interrupt(tmp_path):
    init(tmp_path / "my läb", solutions=True)
    sample = tables.sample()

    def headline(threshold):
        return f"{len(answer(sample.sales.path, sample.features.path, threshold)):,} rows with Fuel_Price above {threshold:g}"

    with jupyterlab(tmp_path / "my läb", tmp_path) as run_notebook:
        page = run_notebook("6.2-in-memory-join.ipynb")
        panel = page.locator(".jp-OutputArea-output", has=page.locator(".widget-combobox, input[list]"))
        expect(panel).to_contain_text(headline(3), timeout=60_000)
        assert page.locator(".jp-mod-error, [data-mime-type='application/vnd.jupyter.stderr']").count() == 0

        panel.scroll_into_view_if_needed()
        handle = panel.locator(".noUi-handle").bounding_box()
        page.mouse.move(handle["x"] + 5, handle["y"] + 5)
        page.mouse.down()
        page.mouse.move(handle["x"] + 65, handle["y"] + 5, steps=15)
        expect(panel).to_contain_text(headline(3))
        page.mouse.up()
        threshold = float(panel.locator(".widget-readout").inner_text())
        assert threshold > 3.2
        expect(panel).to_contain_text(headline(threshold), timeout=30_000)

        box = panel.locator("input")
        box.fill("nowhere.csv")
        box.press("Enter")
        expect(panel).to_contain_text("There is no file at nowhere.csv", timeout=30_000)
        expect(panel.locator("img")).to_have_count(0)
        box.fill("data/hand/features.csv")
        box.press("Enter")
        expect(panel).to_contain_text(re.compile(r"Cache file[1-3] rows? with Fuel_Price"), timeout=30_000)

        endless = "class Loop(MRJob):\\n def mapper(self, _, line):\\n  while True: pass\\nlabkit.run(Loop, hand.sales.path)"
        page.evaluate(f"void (window.reply = {KERNEL}.requestExecute({{code: '{endless}'}}).done)")
        page.wait_for_timeout(1500)
        page.evaluate(f"{KERNEL}.interrupt()")
        assert page.evaluate("window.reply.then(reply => reply.content.ename)") == "KeyboardInterrupt"
    assert (tmp_path / "my läb/work/cache_join.py").exists()

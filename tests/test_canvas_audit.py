"""The audit view: the live list, its filters, one record, the chain, export, and the past."""

import urllib.error

import pytest
from playwright.sync_api import expect

from support import TIMEOUT, wait_until
from support.long_log import lengthen
from support.web import OPENER


def open_log(canvas):
    canvas.page.keyboard.press("l")
    return canvas.page.locator(".audit")


def rows(log):
    return log.get_by_role("listbox").get_by_role("option")


def numbers(log):
    return [int(number) for number in rows(log).locator("> :first-child").all_inner_texts()]


def touches(one, other):
    a, b = one.bounding_box(), other.bounding_box()
    sides = (("x", "width"), ("y", "height"))
    return all(a[at] - 10 < b[at] + b[size] and b[at] - 10 < a[at] + a[size] for at, size in sides)


def test_a_flow_appears_at_once_and_is_found_by_its_content(quiver, agent, open_canvas):
    canvas = open_canvas()
    log = open_log(canvas)
    expect(log).to_contain_text("Chain sound")
    agent.builtin.text("note_write", {"text": "<i>needle</i>\u202e"})
    expect(rows(log).first).to_contain_text("reply")
    log.get_by_label("Search names and content").fill("NEEDLE")
    expect(rows(log)).to_have_count(1)
    log.get_by_role("listbox").press("ArrowDown")
    expect(log.locator(".arguments dd")).to_have_text("<i>needle</i>U+202E")
    assert not canvas.violations()

    log.get_by_role("button", name="Clear the filters").click()
    log.get_by_role("button", name="Refusals").click()
    expect(log).to_contain_text("No record matches")
    quiver.run("disconnect", "agent", "pad")
    agent.builtin.refused("note_read")
    expect(rows(log)).to_have_count(1)
    expect(rows(log)).to_contain_text("refused")


def test_a_long_log_scrolls_both_ways_with_few_rows_drawn(quiver, open_canvas):
    first = lengthen(quiver, 1600)
    log = open_log(open_canvas())
    listing = log.get_by_role("listbox")

    def scroll_until(seq, pixels):
        row = log.locator(f"#record-{seq}")
        for _ in range(1000):
            expect(log.locator(".audit-list")).to_have_attribute("aria-busy", "false")
            drawn = numbers(log)
            assert len(drawn) < 50
            assert drawn == list(range(drawn[0], drawn[-1] - 1, -1))
            if row.count():
                return
            listing.evaluate(
                f"(list) => {{ list.scrollTop += {pixels}; return new Promise(requestAnimationFrame) }}"
            )
        raise AssertionError(f"record {seq} never came")

    expect(rows(log).first).to_be_visible()
    scroll_until(first, 4000)
    expect(log.get_by_role("button", name="Newest")).to_be_visible()
    scroll_until(first + 1599, -4000)
    quiver.run("add", "note", "fresh")
    expect(rows(log).filter(has_text="card.add")).to_contain_text("fresh")


def test_a_broken_chain_is_shown_with_its_first_bad_record(quiver, agent, open_canvas):
    [drawn] = quiver.log(op="arrow.add")
    [chain] = (quiver.state / "log").glob("*.jsonl")
    chain.write_bytes(chain.read_bytes().replace(b"arrow.add", b"arrow.odd"))
    log = open_log(open_canvas())
    expect(log).to_contain_text(f"Chain broken at record {drawn['seq']}")
    expect(log.get_by_role("alert")).to_contain_text("does not match its own hash")


@pytest.mark.parametrize(("title", "option"), [("JSON Lines", "--json"), ("CSV", "--csv")])
def test_an_export_is_what_the_command_prints_and_its_link_works_once(quiver, open_canvas, title, option):
    lengthen(quiver, 3000)
    canvas = open_canvas()
    log = open_log(canvas)
    log.get_by_label("Operation").select_option("reply")
    expect(rows(log).nth(1)).to_contain_text("reply")
    expect(rows(log).filter(has_text="call")).to_have_count(0)
    log.get_by_role("button", name="Export").click()
    with canvas.page.expect_download() as started:
        canvas.page.get_by_role("menuitem", name=title).click()
    saved = started.value.path().read_text()
    assert saved == quiver.run("log", "--op", "reply", "--content", option).stdout
    assert len(saved.splitlines()) > 1400
    assert canvas.url.split("token=")[1] not in started.value.url
    with pytest.raises(urllib.error.HTTPError, match="404"):
        OPENER.open(started.value.url, timeout=TIMEOUT)


def test_the_slider_shows_past_arrows_which_cannot_be_edited(quiver, agent, open_canvas):
    quiver.run("add", "note", "old")
    quiver.run("connect", "agent", "old")
    then = quiver.log(op="arrow.add")[-1]["seq"]
    for step in ("disconnect agent pad", "rm old", "add note old"):
        quiver.run(*step.split())
    canvas = open_canvas()
    log = open_log(canvas)
    arrow = canvas.arrow("agent", "pad")
    log.get_by_role("slider").fill(str(then))
    expect(arrow).to_be_visible()
    expect(canvas.page.locator(".past-label")).to_contain_text(f"The past: record {then},")
    # Another card has that name now. It is dimmed, and the arrow goes to the ghost of the first.
    ghost = canvas.page.locator(".ghost-card")
    expect(ghost).to_have_text("oldNoteRemoved since")
    expect(canvas.page.locator(".card[inert] h2")).to_have_text(["old"])
    tip = canvas.page.locator(".arrow", has=canvas.arrow("agent", "old")).locator(".arrow-head")
    wait_until(lambda: touches(tip, ghost) and not touches(tip, canvas.card("old")), "the arrow's end")
    assert not any(touches(ghost, canvas.card(name)) for name in ("agent", "pad", "old"))
    arrow.press("Enter")
    panel = canvas.page.locator(".stage .panel")
    expect(panel).to_contain_text("pad")
    expect(panel.get_by_role("checkbox").or_(panel.get_by_role("button", name="Remove"))).to_have_count(0)
    assert not canvas.violations()

    log.get_by_role("button", name="Later change of arrows").click()
    expect(arrow).to_have_count(0)
    log.get_by_role("slider").press("ArrowLeft")
    expect(arrow).to_be_visible()
    log.get_by_role("slider").press("End")
    expect(arrow).to_have_count(0)
    expect(canvas.page.locator(".past-label, .ghost-card, .card[inert]")).to_have_count(0)


def test_no_key_changes_an_arrow_while_the_past_is_shown(quiver, agent, open_canvas):
    canvas = open_canvas()
    open_log(canvas).get_by_role("button", name="Earlier change of arrows").click()
    expect(canvas.page.locator(".past-label")).to_be_visible()
    canvas.arrow("agent", "pad").press("Enter")
    canvas.page.evaluate("document.activeElement.blur()")
    canvas.page.keyboard.press("Delete")
    expect(canvas.page.get_by_text("This is the past")).to_be_visible()
    assert len(quiver.json("status")["arrows"]) == 1

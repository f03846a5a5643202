"""An agent's private clone, from the page: making it, merging it, and removing it."""

import pytest
from playwright.sync_api import expect

from support import small_cli, wait_until
from support.clones import Repo


@pytest.fixture
def repo(quiver):
    repo = Repo(quiver, "project")
    repo.commit("a.txt", "old\n")
    return repo


def commit(quiver, text):
    quiver.sh("a", f"echo {text} > a.txt && git commit -qam 'Say {text}'")


def preview(canvas):
    canvas.card("a").get_by_label("Changes").check()
    canvas.card("a").get_by_role("button", name="Merge…").click()
    return canvas.page.get_by_role("dialog", name="Merge a's work?")


def remove(canvas):
    canvas.select("a")
    canvas.page.keyboard.press("Delete")
    canvas.page.get_by_role("dialog").get_by_role("button", name="Remove", exact=True).click()
    return canvas.page.get_by_role("dialog")


def test_first_start_makes_a_clone_and_draws_no_temporary_card(quiver, repo, open_canvas):
    small_cli.install(quiver)
    canvas = open_canvas()
    canvas.page.evaluate("""() => {
        window.drawn = new Set();
        const nodes = () => document.querySelectorAll(".react-flow__node");
        const note = () => nodes().forEach((node) => drawn.add(node.ariaLabel));
        new MutationObserver(note).observe(document, { childList: true, subtree: true });
    }""")
    sheet = canvas.page.get_by_role("region", name="Start an agent")
    sheet.get_by_label("Folder", exact=True).fill(str(repo.path))
    sheet.get_by_label("Work in its own clone").check()
    sheet.get_by_role("button", name="Start the agent").click()
    expect(sheet).to_be_hidden()
    expect(canvas.card("small")).to_contain_text(">")
    assert quiver.run("exec", "small", "--", "git", "branch", "--show-current").stdout == "quiver/small\n"
    assert any(record["to"].startswith("git-") for record in quiver.log())
    cards = quiver.json("ls")
    assert not any(card["path"] for card in cards)
    assert set(canvas.page.evaluate("[...drawn]")) == {card["name"] for card in cards}


def test_a_merge_lands_only_what_its_preview_showed(quiver, repo, open_canvas):
    repo.add()
    commit(quiver, "new")
    canvas = open_canvas()
    dialog = preview(canvas)
    expect(dialog).to_contain_text("-old+new")
    assert not canvas.violations()
    repo.git("switch", "-c", "other")
    before = repo.state()
    dialog.get_by_role("button", name="Merge into main").click()
    expect(canvas.page.locator(".toast")).to_contain_text("has moved since the preview")
    assert repo.state() == before

    preview(canvas).get_by_role("button", name="Merge into other").click()
    expect(canvas.card("a")).to_contain_text("No changes")
    assert (repo.path / "a.txt").read_text() == "new\n"


def test_work_with_a_conflict_is_kept_as_a_branch(quiver, repo, open_canvas):
    repo.add()
    commit(quiver, "theirs")
    repo.commit("a.txt", "mine\n")
    canvas = open_canvas()
    dialog = preview(canvas)
    expect(dialog).to_contain_text("conflicts with your branch in a.txt")
    dialog.get_by_role("button", name="Keep as a branch").click()
    expect(canvas.page.locator(".toast")).to_contain_text("git merge quiver/a")
    assert (repo.git("show", "quiver/a:a.txt"), (repo.path / "a.txt").read_text()) == ("theirs", "mine\n")


@pytest.mark.parametrize(
    ("answer", "branches"), [("Keep it, and remove", "quiver/a"), ("Delete the work", "")]
)
def test_removal_lists_unmerged_work_and_asks_what_becomes_of_it(quiver, repo, open_canvas, answer, branches):
    repo.add()
    quiver.sh("a", "echo more > b.txt")
    canvas = open_canvas()
    dialog = remove(canvas)
    expect(dialog).to_contain_text("not committed: b.txt")
    assert not canvas.violations()
    dialog.get_by_role("button", name="Cancel").click()
    assert quiver.card("a")["state"] == "ready"
    remove(canvas).get_by_role("button", name=answer).click()
    wait_until(lambda: quiver.json("ls") == [], "the agent to go")
    assert repo.git("branch", "--list", "quiver/*") == branches


def test_work_that_cannot_be_kept_goes_only_on_purpose(quiver, repo, open_canvas):
    repo.add()
    quiver.sh("a", "git init -q inner && cd inner && touch x")
    dialog = remove(open_canvas())
    expect(dialog).to_contain_text("cannot be kept as a branch")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    dialog.get_by_role("button", name="Delete the work").click()
    wait_until(lambda: quiver.json("ls") == [], "the agent to go")

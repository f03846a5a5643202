"""Fetching one commit of a repository, confined. Skills stand for any package here."""

import pytest

from support import TIMEOUT, wait_until
from support.git_server import GitServer
from support.web import Authority, Upstream


def skill_md(name, body="Steps."):
    return f"---\nname: {name}\ndescription: When it is due.\n---\n{body}\n"


@pytest.fixture
def server(quiver):
    return GitServer(quiver)


def pin(quiver, source):
    report = quiver.json("check", source)
    return report["commit"], report["tree_hash"]


def test_a_ref_or_a_commit_gives_the_files_of_git_archive(quiver, server):
    repo = server.repository("o/r")
    attributes = "*.tmp export-ignore\n*.bat eol=crlf\nstamp export-subst\n"
    files = {"SKILL.md": skill_md("s"), "x.tmp": "", "run.bat": "a\n", "stamp": "$Format:%H$", "я" * 90: ""}
    old = repo.commit(
        {".gitattributes": attributes, **{f"in/s/{name}": text for name, text in files.items()}}
    )
    repo.git("tag", "--annotate", "--message=one", "v1")
    repo.git("branch", "main")
    repo.git("branch", "fix/one")
    new = repo.commit({"in/s/SKILL.md": skill_md("s", "Newer.")})
    at_old, at_new = (old, repo.tree_hash("in/s", old)), (new, repo.tree_hash("in/s", new))

    assert pin(quiver, f"{repo.url}/in/s") == at_new
    for rest in ("/in/s@v1", f"/in/s@{old}", f"//in/s#{old[:8]}", "/-/tree/fix/one/in/s"):
        assert pin(quiver, (repo.url.removesuffix(".git") if "/-/" in rest else repo.url) + rest) == at_old, (
            rest
        )
    assert pin(quiver, f"file://{repo.path}//in/s") == at_new
    server.plain = True
    assert (pin(quiver, f"{repo.url}/in/s"), pin(quiver, f"{repo.url}/in/s@{old}")) == (at_new, at_old)
    assert quiver.log(op="tunnel.open") and quiver.json("status")["cards"] == []


def test_a_fetch_that_cannot_be_made_says_why_and_leaves_nothing(quiver, server):
    repo = server.repository("o/r")
    (repo.path / "linked").mkdir()
    (repo.path / "linked/notes.md").symlink_to("../good/SKILL.md")
    twins = {"twins/SKILL.md": skill_md("t"), "twins/a": "", "twins/A": ""}
    first = repo.commit({"good/SKILL.md": skill_md("g"), "linked/SKILL.md": skill_md("l"), **twins})
    # As GitHub keeps the commits of a stranger's fork.
    fork = repo.commit({"good/SKILL.md": skill_md("fork")})
    repo.git("update-ref", "refs/pull/1/head", fork)
    repo.git("reset", "--hard", first)
    for source, cause in {
        f"{server.url}/o/missing.git": "cannot read the repository",
        f"{repo.url}@nope": "no branch or tag nope",
        f"{repo.url}/good@{fork}": "no branch or tag of the repository has the commit",
        f"{repo.url}/nope": "name one of these folders: good, linked, twins",
        repo.url: "fits several skills",
        f"{repo.url}/linked": "this link leaves the folder",
        f"{repo.url}/twins": "if case is ignored",
    }.items():
        assert cause in quiver.fails("add", "skill", "s", source, "--yes"), source
    assert quiver.json("status")["cards"] == [] and not (quiver.state / "packages").exists()


def test_a_skill_is_reviewed_then_pinned_and_updated_only_on_request(quiver, server):
    repo = server.repository("o/r")
    first = repo.commit({"SKILL.md": skill_md("s", "Old \x1b[2J step."), "gone": ""})
    asked = quiver.run("add", "skill", "s", repo.url, check=False)
    assert asked.returncode == 1 and "--yes" in asked.stderr
    assert (
        all(part in asked.stdout for part in (first, repo.tree_hash(), "| Old"))
        and "\x1b" not in asked.stdout
    )
    quiver.run("add", "skill", "s", repo.url, "--hash", repo.tree_hash())
    assert "up to date" in quiver.run("update", "s").stdout

    second = repo.commit({"SKILL.md": skill_md("s", "New step."), "gone": None})
    preview = quiver.json("update", "s", "--preview")
    assert [(it["path"], it["change"]) for it in preview["changes"]] == [
        ("SKILL.md", "changed"),
        ("gone", "removed"),
    ]
    assert "+New step." in preview["changes"][0]["diff"]
    assert "--yes" in quiver.fails("update", "s")
    assert quiver.card("s")["package"]["commit"] == first
    quiver.run("update", "s", "--hash", preview["tree_hash"])
    assert quiver.card("s")["package"]["commit"] == second
    assert "New step." in quiver.run("call", "s", "skill_load").stdout


def test_a_skills_sh_id_finds_its_folder_on_github(quiver):
    """The user's proxy leads every name to the local server."""
    authority = Authority(quiver.cwd / "ca", "github.com")
    server = GitServer(quiver, authority)
    upstream = Upstream(server.port).start(quiver)
    quiver.env |= {"all_proxy": upstream.url, "SSL_CERT_FILE": str(authority.certificate)}
    repo = server.repository("acme/skills")
    copies = {f"{top}/react/SKILL.md": skill_md("Acme React") for top in (".claude/skills", "skills")}
    repo.commit({**copies, "skills/pdf/SKILL.md": skill_md("pdf")})
    for number, (source, folder) in enumerate(
        [("acme/skills/acme-react", "skills/react"), ("https://skills.sh/acme/skills/pdf", "skills/pdf")]
    ):
        package = quiver.json("add", "skill", f"s{number}", source, "--yes")["package"]
        assert (package["origin"], package["folder"]) == ("https://github.com/acme/skills", folder)
        assert package["hash"] == repo.tree_hash(folder)
    assert set(upstream.asked) == {"CONNECT github.com:443"}


def test_a_skill_that_an_agent_asks_for_is_its_own_once_the_user_approves(quiver, server):
    repo = server.repository("o/r")
    repo.commit({"SKILL.md": skill_md("s", "Asked-for steps.")})
    lead = quiver.agent("lead")
    quiver.run("set", "lead", "--canvas-mode", "on")
    wait_until(lambda: "canvas_equip" in lead.builtin.names())
    asking = lead.builtin.start("canvas_equip", {"kind": "skill", "name": "s", "source": repo.url})
    [request] = wait_until(lambda: quiver.json("approvals"))
    assert not server.seen
    quiver.run("approve", request["id"], "--yes")
    asking.result(TIMEOUT)
    assert "Asked-for steps." in lead.builtin.text("skill_load", {"name": "s"})

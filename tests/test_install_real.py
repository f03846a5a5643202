"""Two real servers are found, installed from the user's own registries, connected, and called by an agent."""

import subprocess

from support import write
from support.packages import FILESYSTEM, GIT, install, publish


def test_the_filesystem_and_git_servers_go_from_a_search_to_an_agents_call(quiver):
    publish(quiver, "org.example/filesystem", FILESYSTEM)
    publish(quiver, "org.example/git", GIT)
    subprocess.run(["git", "init", "-q", quiver.cwd], check=True)
    note = write(quiver.cwd / "note.txt", "4f9a")
    agent = quiver.agent()
    for name, query, answer in [("files", "filesys", "folder=."), ("git", "git", "repository=.")]:
        [hit] = quiver.json("search", "mcp", query)
        assert "pinned to" in install(quiver, name, "--registry", hit["id"], "--set", answer)
        quiver.run("connect", "agent", name, "--allow")

    assert agent.third_party.text("files__read_text_file", {"path": str(note)}) == "4f9a"
    assert "note.txt" in agent.third_party.text("git__git_status", {"repo_path": str(quiver.cwd)})
    assert [quiver.card(name)["package"]["version"] for name in ("files", "git")] == [
        "2026.8.31",
        "2026.10.19",
    ]
    # Neither has the installer's hosts.
    arrows = {(arrow["from"], arrow["to"]) for arrow in quiver.json("status")["arrows"]}
    assert arrows == {("files", "work"), ("git", "work"), ("agent", "files"), ("agent", "git")}

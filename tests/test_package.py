"""The .deb and the tarball, made of the programs under test and used away from the checkout."""

import os
import subprocess
from pathlib import Path

from support import ECHO_SERVER, ROOT
from support.card_frames import EXAMPLES
from support.web import OPENER

SHARED = [
    "bin/quiver",
    "lib/systemd/user/quiver.service",
    "share/bash-completion/completions/quiver",
    "share/doc/quiver/copyright",
    "share/doc/quiver/docs/arrows.md",
    "share/fish/vendor_completions.d/quiver.fish",
    "share/zsh/vendor-completions/_quiver",
]
ONLY_DEB = [
    "bin/quiver-desktop",
    "share/applications/quiver-desktop.desktop",
    "share/icons/hicolor/256x256/apps/quiver.png",
    "share/man/man1/quiver-add-agent.1.gz",
    "share/man/man1/quiver-desktop.1.gz",
    "share/quiver/apparmor/usr.bin.quiver",
]


def run(*command, **env):
    path = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    done = subprocess.run(command, env={**os.environ, **path, **env}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def does_the_main_job(quiver, prefix):
    quiver.binary = str(prefix / "bin/quiver")
    agent = quiver.agent()
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.run("add", "card", "log", EXAMPLES["log"], "--yes")
    for card in ("echo", "log"):
        quiver.run("connect", "agent", card, "--allow", "--yes")
    assert agent.third_party.text("echo__echo", {"message": "packed"}) == "packed"
    assert agent.third_party.text("worklog_add", {"text": "packed"}) == "Noted."
    assert quiver.log(from_="agent", to="echo", verdict="allow")
    assert "claude-code" in quiver.run("clis").stdout
    web = quiver.start("web")
    with OPENER.open(web.stdout.readline()) as page:
        assert b"<title>Quiver" in page.read()
    web.kill()
    quiver.run("down")


def test_both_packages_install_work_and_the_deb_leaves_nothing(make_quiver, tmp_path):
    made = run(
        ROOT / "scripts/package",
        CARGO_TARGET_DIR=str(tmp_path),
        QUIVER_WINDOW=str(Path(os.environ["QUIVER_BIN"]).with_name("quiver-desktop")),
        DPKG_DEB_COMPRESSOR_TYPE="none",
    )
    deb, tarball = made.split()
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("bubblewrap", "libc6 (>= 2.", "libwebkit2gtk-4.1"))

    headless = tmp_path / "headless"
    headless.mkdir()
    run("tar", "-C", headless, "--strip-components=1", "-xzf", tarball)
    assert [name for name in SHARED if not (headless / name).stat().st_size] == []
    assert "\\-\\-read\\-only" in (headless / "share/man/man1/quiver-connect.1").read_text()
    assert "webkit" not in run("ldd", headless / "bin/quiver")
    does_the_main_job(make_quiver(), headless)

    root = tmp_path / "root"
    for folder in ("etc/apparmor.d", "var/lib/dpkg"):
        (root / folder).mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/log", "--force-not-root,script-chrootless,depends"]
    run(*dpkg, "--install", deb)
    assert [name for name in SHARED + ONLY_DEB if not (root / "usr" / name).stat().st_size] == []
    profile = root / "usr/share/quiver/apparmor/usr.bin.quiver"
    parsed = subprocess.run(["/usr/sbin/apparmor_parser", "-QK", profile], capture_output=True)
    assert (root / "etc/apparmor.d/usr.bin.quiver").is_symlink() == (parsed.returncode == 0)
    does_the_main_job(make_quiver(), root / "usr")
    run(*dpkg, "--purge", "quiver")
    assert not (root / "usr").exists() and not list((root / "etc/apparmor.d").iterdir())


def test_the_page_on_the_command_line_is_the_commands_own_help(quiver):
    page = (ROOT / "docs/command-line.md").read_text()
    assert page == quiver.run("reference").stdout, "run `quiver reference > docs/command-line.md`"
    assert "| `--read-only` |" in page

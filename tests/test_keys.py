"""Key cards, against a real ssh-agent and a real sshd that the tests start."""

import pytest

from support import TIMEOUT, in_background, wait_until
from support.lead import Lead
from support.openssh import make_key, outside, public, start_ssh_agent, start_sshd
from support.web import give_site

SIGN = 'echo text | ssh-keygen -Y sign -n file -f "$HOME/{}.pub"'


@pytest.fixture
def ssh_agent(quiver):
    """An agent with the keys `work` and `other`, a key card for the first, and the terminal `shell`."""
    process = start_ssh_agent(quiver)
    quiver.run("add", "terminal", "shell")
    for name, kind in (("other", "ed25519"), ("work", "ecdsa")):
        key = make_key(quiver, name, kind)
        outside(quiver, "ssh-add", quiver.home / name)
        quiver.sh("shell", f'echo {key} > "$HOME/{name}.pub"')
    quiver.run("add", "key", "work", quiver.home / "work.pub")
    return process


def test_a_signed_commit_is_pushed_over_ssh(quiver, ssh_agent):
    port, remote = start_sshd(quiver), quiver.home / "remote.git"
    outside(quiver, "git", "init", "--bare", remote)
    quiver.run("connect", "shell", "work", "--yes")
    push = f"cd repo; git push ssh://git@127.0.0.1:{port}{remote} HEAD:refs/heads/main"
    identity = "-c user.name=Test -c user.email=test@example.test"
    quiver.sh("shell", f"git init repo; cd repo; git {identity} commit -S --allow-empty -m signed")
    assert "no arrow gives shell the site" in quiver.sh("shell", push, check=False).stderr

    give_site(quiver, f"127.0.0.1:{port}", name="forge")
    quiver.sh("shell", push)
    signers = quiver.home / "signers"
    signers.write_text(f"test@example.test {public(quiver, 'work')}\n")
    verify = ("git", "-C", remote, "-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", "main")
    assert 'Good "git" signature' in outside(quiver, *verify)

    commit, login = quiver.log("--content", op="call", from_="shell", to="work", verdict="allow")
    assert "a git commit" in commit["content"]
    assert "an SSH login as git" in login["content"]
    assert quiver.log(op="tunnel.open", to="forge", verdict="allow")
    quiver.run("disconnect", "shell", "work")
    trusting = "export GIT_SSH_COMMAND='ssh -o StrictHostKeyChecking=accept-new'"
    assert "Permission denied" in quiver.sh("shell", f"{trusting}; {push}", check=False).stderr


def test_a_card_gets_one_key_and_only_signatures(quiver, ssh_agent):
    assert quiver.sh("shell", 'echo "${SSH_AUTH_SOCK-unset}"').stdout == "unset\n"
    assert "signatures by the key SHA256:" in quiver.run("connect", "shell", "work", "--yes").stdout
    assert quiver.sh("shell", "ssh-add -L").stdout == f"{public(quiver, 'work')} work\n"
    assert "BEGIN SSH SIGNATURE" in quiver.sh("shell", SIGN.format("work")).stdout
    quiver.sh("shell", 'ssh-keygen -q -t ed25519 -N "" -f "$HOME/new"')
    lock = "SSH_ASKPASS=/bin/echo SSH_ASKPASS_REQUIRE=force ssh-add -x"
    for refused in ("ssh-add -T other.pub", "ssh-add new", "ssh-add -d work.pub", "ssh-add -D", lock):
        assert quiver.sh("shell", refused, check=False).returncode != 0, refused
    reasons = [record["reason"] for record in quiver.log(op="key.use", from_="shell", verdict="deny")]
    assert "no arrow gives this key" in reasons and any("only signs" in reason for reason in reasons)
    assert len(outside(quiver, "ssh-add", "-L").splitlines()) == 2
    assert "cannot be enforced" in quiver.fails("connect", "shell", "work", "--read-only")
    quiver.agent()
    assert "runs outside Quiver" in quiver.fails("connect", "agent", "work")
    assert "cannot hold a key card" in quiver.run("export").stderr


def test_a_signature_can_ask_first_and_stops_with_the_arrow(quiver, ssh_agent):
    quiver.run("connect", "shell", "work", "--ask", "--yes")

    def asked(script):
        signing = in_background(lambda: quiver.sh("shell", script, check=False))
        [question] = wait_until(lambda: quiver.json("approvals"), "the question")
        assert "namespace file" in question["arguments"]
        return signing, question["id"]

    for verb, works in (("deny", False), ("approve", True)):
        signing, question = asked(SIGN.format("work"))
        assert not quiver.log(op="call", to="work", verdict="allow")
        quiver.run(verb, question)
        assert (signing.result(TIMEOUT).returncode == 0) == works

    signing, _ = asked(f"{SIGN.format('work')} || ssh-add -L")
    quiver.run("disconnect", "shell", "work")
    assert signing.result(TIMEOUT).stdout == "The agent has no identities.\n"
    assert quiver.json("approvals") == []
    assert len(quiver.log(op="call", to="work", verdict="allow")) == 1


def test_each_failure_names_its_cause(quiver, ssh_agent):
    make_key(quiver, "idle")
    (quiver.home / "junk.pub").write_text("ssh-ed25519 AAAA\n")
    for file, cause in (
        ("idle.pub", "not loaded"),
        ("idle", "private key"),
        ("junk.pub", "not one SSH public key"),
    ):
        assert cause in quiver.fails("add", "key", "bad", quiver.home / file)
    for path in ("", str(quiver.home / "gone")):
        fresh = {"SSH_AUTH_SOCK": path}
        assert "no ssh-agent" in quiver.fails("add", "key", "bad", quiver.home / "work.pub", env=fresh)

    def fails_with(cause):
        assert quiver.sh("shell", SIGN.format("work"), check=False).returncode != 0
        wait_until(lambda: cause in quiver.run("status", "shell").stdout, cause)

    quiver.run("connect", "shell", "work", "--yes")
    outside(quiver, "ssh-add", "-d", quiver.home / "work.pub")
    fails_with("is not loaded in your ssh-agent")
    ssh_agent.kill()
    ssh_agent.wait()
    fails_with("no ssh-agent is running")


def test_a_spawned_card_gets_a_key_only_when_it_is_shared(quiver, ssh_agent):
    quiver.run("add", "agent", "lead", "--canvas-mode", "--yes", "--", "/bin/cat")
    quiver.run("connect", "lead", "work", "--yes")
    lead = Lead(quiver)
    assert "key.sign" not in lead.call("list")
    assert "no arrow" in lead.refused("key.sign", purpose="a git commit or tag", data="AA==", flags=0)
    lead.spawn("terminal", "helper")
    assert quiver.sh("helper", "ssh-add -L", check=False).returncode != 0
    assert lead.connect("helper", "work")["status"] == "done"
    assert quiver.sh("helper", "ssh-add -L").stdout.startswith(public(quiver, "work"))
    quiver.run("disconnect", "lead", "work")
    assert quiver.sh("helper", "ssh-add -L", check=False).returncode != 0

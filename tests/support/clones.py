"""A repository of the user's, and an agent's commits in its private clone."""

import subprocess

from .paths import write


class Repo:
    """The user's repository, with the user's own git."""

    def __init__(self, quiver, name="my repo"):
        self.quiver, self.path = quiver, quiver.cwd / name
        write(quiver.home / ".gitconfig", "[user]\nname = The User\nemail = user@example.org\n")
        self.path.mkdir(exist_ok=True)
        self.git("init", "-b", "main")

    def git(self, *args):
        words = ["git", *map(str, args)]
        return subprocess.check_output(words, cwd=self.path, env=self.quiver.env, text=True).strip()

    def commit(self, name, text):
        write(self.path / name, text)
        self.git("add", name)
        self.git("commit", "-m", f"Write {name}")

    def add(self, name="a", *options, check=True):
        words = ["add", "agent", name, "--in", self.path, "--worktree", *options, "--", "/bin/cat"]
        return self.quiver.run(*words, check=check)

    def state(self):
        return self.git("rev-parse", "HEAD"), self.git("status", "--porcelain"), self.git("for-each-ref")


def commit(quiver, agent, name, text):
    quiver.sh(agent, f"echo {text} > {name}; git add {name}; git commit -qm 'Agent writes {name}'")

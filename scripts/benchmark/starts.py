"""Starting a confined command, and ordinary work inside a terminal card.

`quiver exec CARD -- true` is timed from its start to its exit. The card has one folder, a repository of 100
files. A command usually joins the card's running sandbox. It gets a new one if the card is down, or has not
yet been restarted for a new folder; that is a row of its own.

Bare bubblewrap runs `true` in the same namespaces. Its arguments are made from the mount table that a command
in the card sees, and its own table must then be the same. It applies no Landlock rule and no seccomp filter.

`git status` runs in a clean repository of 10,000 files, and `npm ci` installs 30 packages of 20 files each
from a warm cache, offline. Both sides use the same files. A stopwatch process on each side starts and times
the commands, so that entering the card is not counted, nor the look for changed files after leaving it.

The two sides alternate run by run. A round's figure is the median of its runs.
"""

import base64
import hashlib
import io
import json
import statistics
import subprocess
import tarfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from support import PYTHON, Quiver, write

from .rows import Row
from .setting import Setting, installation

NAMESPACES = [f"--unshare-{name}" for name in ("user", "pid", "net", "ipc", "uts", "cgroup-try")]
MOUNT_TABLE = ["/usr/bin/cat", "/proc/self/mountinfo"]
# Answers each command with the seconds that it took.
STOPWATCH = """
import json, subprocess, sys, time
for line in sys.stdin:
    folder, command = json.loads(line)
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    print(time.perf_counter() - began, flush=True)
"""

Timed = Callable[[], float]


@dataclass(frozen=True)
class Mount:
    device: str
    root: Path  # Within its file system.
    at: Path
    read_only: bool
    system: str


def mounts(table: str) -> list[Mount]:
    found = []
    for line in table.splitlines():
        _, _, device, root, at, options, *rest = line.split()
        system = rest[rest.index("-") + 1]
        found.append(Mount(device, Path(root), Path(at), "ro" in options.split(","), system))
    return found


def real_path(mount: Mount) -> Path | None:
    """Where the same files are outside, unless they are the sandbox's own."""
    for outer in mounts(Path(MOUNT_TABLE[1]).read_text()):
        if outer.device == mount.device and mount.root.is_relative_to(outer.root):
            return outer.at / mount.root.relative_to(outer.root)
    return None


def bare_bubblewrap(wanted: list[Mount]) -> list[str]:
    words, last = ["/usr/bin/bwrap", *NAMESPACES], []
    for mount in wanted:
        at = str(mount.at)
        if at in ("/proc", "/dev"):
            words += [f"--{at[1:]}", at]
        elif at.startswith(("/proc/", "/dev/")) and at != "/dev/shm":
            continue  # Those two options make it.
        elif source := real_path(mount):
            words += ["--ro-bind" if mount.read_only else "--bind", str(source), at]
            continue
        elif at != "/":
            words += ["--tmpfs", at]
        last += ["--remount-ro", at] if mount.read_only else []
    for link in filter(Path.is_symlink, map(Path, ("/bin", "/lib", "/lib64"))):
        words += ["--symlink", str(link.readlink()), str(link)]
    words += [*last, "--"]

    made = mounts(subprocess.check_output([*words, *MOUNT_TABLE], text=True))
    # Bubblewrap alone cannot make a device's mount read-only, as Quiver does for root.
    ours, its = (
        {(it.at, it.root, it.read_only and it.at.parent != Path("/dev"), it.system) for it in table}
        for table in (wanted, made)
    )
    if ours != its:
        raise RuntimeError(f"bare bubblewrap did not get the card's mounts: {ours ^ its}")
    return words


def side_by_side(setting: Setting, runs: int, ours: Timed, theirs: Timed) -> tuple[list[float], list[float]]:
    """Each side's milliseconds in each round, after a run to warm up."""
    ours(), theirs()
    turns = Setting(setting.rounds * (runs := setting.scaled(runs)), setting.size).in_turns(ours, theirs)
    first, second = (
        [statistics.median(seconds[at : at + runs]) * 1e3 for at in range(0, len(seconds), runs)]
        for seconds in turns
    )
    return first, second


def repository(quiver: Quiver, folder: Path, files: int) -> Path:
    for number in range(files):
        write(folder / f"part{number // 500}/module{number // 20}/file{number}.txt", f"{number}\n" * 50)
    # Git reads a file again for as long as it is no older than the index.
    time.sleep(1)
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *words], cwd=folder, env=quiver.env, check=True)
    return folder


def npm_project(quiver: Quiver, folder: Path, packages: int) -> Path:
    """Its packages are in its own cache, and nowhere else."""
    about = {"name": "bench", "dependencies": {f"part{number}": "1.0.0" for number in range(packages)}}
    locked: dict[str, object] = {"": about}
    for name in about["dependencies"]:
        files = {f"lib/file{number}.js": f"exports.{name} = {number};\n" * 100 for number in range(19)}
        files["package.json"] = json.dumps({"name": name, "version": "1.0.0"})
        with tarfile.open(packed := quiver.home / f"{name}.tgz", "w:gz") as archive:
            for path, text in files.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        locked[f"node_modules/{name}"] = {
            "version": "1.0.0",
            "resolved": f"https://example.invalid/{packed.name}",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(packed.read_bytes()).digest()).decode(),
        }
    write(folder / "package.json", json.dumps(about))
    write(folder / "package-lock.json", json.dumps({"lockfileVersion": 3, "packages": locked}))
    write(folder / ".npmrc", f"cache={folder}/cache\noffline=true\naudit=false\nupdate-notifier=false\n")
    subprocess.run(
        ["npm", "cache", "add", *quiver.home.glob("*.tgz")], cwd=folder, env=quiver.env, check=True
    )
    return folder


def starting(setting: Setting, quiver: Quiver) -> Iterator[Row]:
    def run(*command: str) -> float:
        began = time.perf_counter()
        subprocess.run(command, env=quiver.env, stdin=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    quiver.run("add", "folder", "small", repository(quiver, quiver.cwd / "small", 100))
    for card, where in (("running", "its running sandbox"), ("behind", "a new sandbox")):
        quiver.run("add", "terminal", card)
        quiver.run("connect", card, "small", *(["--yes"] if card == "running" else []))
        if quiver.card(card)["restart_owed"] != (card == "behind"):
            raise RuntimeError(f"a command would not run in {where}")
        bare = bare_bubblewrap(mounts(quiver.run("exec", card, "--", *MOUNT_TABLE).stdout))
        through = partial(run, quiver.binary, "exec", card, "--", "true")
        ours, theirs = side_by_side(setting, 20, through, partial(run, *bare, "true"))
        yield Row(f"`quiver exec CARD -- true`, in {where}", "ms", 3, 1.5, ours, "bubblewrap", theirs)


@contextmanager
def stopwatch(quiver: Quiver, *through: str) -> Iterator[Callable[[Path, Sequence[str]], float]]:
    pipe = subprocess.PIPE
    words = [*through, PYTHON, "-c", STOPWATCH]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, env=quiver.env, text=True) as process:

        def run(folder: Path, command: Sequence[str]) -> float:
            print(json.dumps([str(folder), command]), file=process.stdin, flush=True)
            if not (process.stdout and (seconds := process.stdout.readline())):
                raise RuntimeError(f"{command} failed")
            return float(seconds)

        yield run


def working(setting: Setting, quiver: Quiver) -> Iterator[Row]:
    top = quiver.cwd / "large"
    git = repository(quiver, top / "git", setting.scaled(10_000))
    npm = npm_project(quiver, top / "npm", setting.scaled(30))
    quiver.run("add", "terminal", "work", "--in", top, "--yes")
    with stopwatch(quiver, quiver.binary, "exec", "work", "--") as inside, stopwatch(quiver) as outside:
        for title, folder, command, runs in (
            ("`git status`", git, ["git", "status"], 20),
            ("A warm `npm ci`", npm, ["npm", "ci"], 2),
        ):
            sides = (partial(side, folder, command) for side in (inside, outside))
            ours, theirs = side_by_side(setting, runs, *sides)
            yield Row(f"{title} in a terminal card", "ms", 1.1, 1.02, ours, "unconfined", theirs)


def measure(setting: Setting) -> list[Row]:
    with installation() as quiver:
        return [*starting(setting, quiver), *working(setting, quiver)]

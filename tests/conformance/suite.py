"""Running the suite, and holding its checks against expected.toml."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

from support import NODE_BIN, TIMEOUT

# What stands for a revision in the scenarios of an extension.
EXTENSION = "extension"
NO_VERDICT = "no-verdict"
FAILED = ("FAILURE", "WARNING")
EXPECTED = tomllib.loads(Path(__file__).with_name("expected.toml").read_text())["failure"]


def command(*words):
    """The suite needs a newer Node than Debian's, and the agent CLIs have one."""
    node = shutil.which("node", path=os.environ["QUIVER_TEST_AGENTS"])
    return [node, str(NODE_BIN / "conformance"), *map(str, words)]


def at(revision):
    return [] if revision == EXTENSION else ["--spec-version", revision]


def scenarios(side):
    """Each scenario of the server or the client, once for each revision that it applies to."""
    listed = subprocess.check_output(command("list", f"--{side}"), text=True, timeout=TIMEOUT)
    found = re.findall(r"^  - (\S+) \[(.+)\]$", listed, re.MULTILINE)
    return [(name, revision) for name, revisions in found for revision in revisions.split(",")]


def results(folder):
    """The checks in a folder of results, by scenario."""
    files = {str(path.parent.relative_to(folder)): path for path in folder.rglob("checks.json")}
    return {
        re.sub(r"^server-|-\d{4}-\d\d-\d\dT[\w-]+$", "", name): json.loads(path.read_text())
        for name, path in files.items()
    }


def expected(side):
    """The scenario and check of each expected failure. An empty check stands for any."""
    entries = [entry for failure in EXPECTED for entry in failure.get(side, [])]
    return [entry.partition(":")[::2] for entry in entries]


def failures(checks):
    """Why each check failed, by its id. A scenario that comes to no verdict fails too."""
    failed = [check for check in checks if check["status"] in FAILED]
    # The suite adds this check to every scenario, also to one that it skips.
    own = [check for check in checks if check["id"] != "wire-schema-valid"]
    if not failed and not any(check["status"] == "SUCCESS" for check in own):
        return {NO_VERDICT: "nothing was checked"}
    return {check["id"]: check.get("errorMessage") or check["description"] for check in failed}


def surprises(side, scenario, revision, checks):
    """Each check that fails and should not, and each expected failure that did not happen."""
    excused = {check for name, check in expected(side) if name == scenario}
    failed = failures(checks)
    found = [f"{id} failed: {why}" for id, why in failed.items() if not excused & {id, ""}]
    mended = [id or "it" for id in excused if not (id in failed if id else failed)]
    found += [f"{id} no longer fails; take it out of expected.toml" for id in mended]
    return [f"{scenario} at {revision}: {what}" for what in found]


def outcome(side, revision, checks):
    """A row of counts: one scenario, whether it passed, and its distinct checks that passed and failed."""
    failed = failures(checks).keys()
    passed = {check["id"] for check in checks if check["status"] == "SUCCESS"} - failed
    return [side, revision, 1, int(not failed), len(passed), len(failed - {NO_VERDICT})]

"""Each file that users write, as Windows saves it or a hand types it, means the same or names the cause."""

import json
import re

import pytest

NAME = "Café"
LISTED = {
    "id": "tea",
    "packageId": "tea",
    "name": {"en": NAME},
    "description": {"en": "Brews"},
    "author": {"name": "A", "github": "a"},
    "repo": "owner/cards",
    "version": "1.0.0",
    "commit": "c" * 40,
    "treeHash": "d" * 64,
    "permissions": [],
    "category": "fun",
    "license": "MIT",
    "official": False,
    "verifiedAt": "2030-01-01",
    "reviewer": "r",
}
CARD = {"manifestVersion": 1, "protocol": 1, "name": "tea", "version": "1.0.0", "displayName": NAME}


def as_json(value):
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def attempt(quiver, *args):
    """What the command prints as JSON, or else its complaint."""
    done = quiver.run("--json", *args, check=False)
    assert done.returncode in (0, 1) and "panicked" not in done.stderr, done.stderr
    return (json.loads(done.stdout), "") if done.returncode == 0 else (None, done.stderr + done.stdout)


# Each reader returns what was read and all that was said about it.


def manifest(quiver, path):
    report, said = attempt(quiver, "check", path)
    return report and report["manifest"], said


def skill(quiver, path):
    report, _ = attempt(quiver, "check", path)
    said = " ".join(warning["message"] for warning in report["warnings"])
    return [report[key] for key in ("name", "description", "version")], said


def canvas(quiver, path):
    report, said = attempt(quiver, "apply", "--dry-run", path)
    return report and report["steps"], said


def adapter(quiver, _):
    [row] = [row for row in quiver.json("clis") if row["id"] == "own"]
    return None if row["error"] else [row["name"], row["hosts"]], row["error"] or ""


def settings(quiver, path):
    return attempt(quiver, "import", "--dry-run", path)


def prices(quiver, _):
    problem = quiver.json("usage")["prices_problem"]
    return None if problem else "is used", problem or ""


def catalog(quiver, path):
    _, said = attempt(quiver, "catalog", "add", "own", path)
    if said:
        return None, said
    found = quiver.json("search", "cards", "tea")
    quiver.run("catalog", "rm", "own")
    return found, ""


# The file's place in QUIVER_HOME's parent, its reader, and a clean text.
FILES = {
    "manifest": ("work/card.json", manifest, as_json(CARD)),
    "skill": (
        "work/tea/SKILL.md",
        skill,
        f'---\nname: tea\ndescription: "{NAME}"\nmetadata:\n  version: "1.0"\n---\nBrew.\n',
    ),
    "canvas": ("work/canvas.toml", canvas, f'format = 1\n[[card]]\n  kind = "note"\n  name = "{NAME}"\n'),
    "adapter": (
        "state/adapters/own.toml",
        adapter,
        f'name = "{NAME}"\ncommands = ["own"]\n[model]\n  hosts = ["example.org"]\n',
    ),
    "settings": (
        "work/mcp.json",
        settings,
        as_json({"mcpServers": {"tea": {"command": "/bin/echo", "args": [NAME]}}}),
    ),
    "codex": (
        "work/config.toml",
        settings,
        f'[mcp_servers.tea]\n  command = "/bin/echo"\n  args = ["{NAME}"]\n',
    ),
    "prices": ("state/prices.toml", prices, f'["{NAME}"]\n  input = 1\n  output = 2\n'),
    "catalog": ("work/verified.json", catalog, as_json({"schemaVersion": 1, "cards": [LISTED]})),
}


def twice(text):
    """Repeats the last line that is neither a bracket nor the end of a list."""
    line = re.findall(r"^.*(?: = .*|\": .*,|^name: .*)\n", text, re.MULTILINE)[-1]
    return text.replace(line, 2 * line)


SAME = ""
# How it was saved, what most readers must say, and what some say instead.
WAYS = {
    "byte order mark": (lambda text: text.encode("utf-8-sig"), SAME, {}),
    "CRLF": (lambda text: text.replace("\n", "\r\n"), SAME, {}),
    "CR": (lambda text: text.replace("\n", "\r"), SAME, {}),
    "no final newline": (str.rstrip, SAME, {}),
    "spaces at line ends": (lambda text: text.replace("\n", " \n"), SAME, {}),
    "tabs": (lambda text: text.replace("  ", "\t"), SAME, {"skill": "line 5: it is indented with a tab"}),
    "UTF-16": (
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        SAME,
        {"manifest": "save it as UTF-8", "skill": "it is UTF-16"},
    ),
    "code page": (lambda text: text.encode("cp1252"), "save it as UTF-8", {}),
    "curly quotes": (
        lambda text: text.replace(f'"{NAME}"', f"“{NAME}”"),
        r"line \d.*curly quote \(U\+201C\)",
        {"skill": "line 3: .*curly quote"},
    ),
    "one curly quote": (lambda text: text.replace(f'{NAME}"', f"{NAME}”"), r"line \d.*curly quote", {}),
    "no-break spaces": (
        lambda text: text.replace("  ", "\xa0\xa0"),
        r"line \d.*no-break.*U\+00A0",
        {"settings": SAME},
    ),
    "zero-width space": (lambda text: text.replace("\n ", "\n\u200b ", 1), r"line \d.*invisible", {}),
    "Markdown fence": (
        lambda text: f"```\n{text}```\n",
        "line 1.*Markdown fence",
        {"skill": "does not start with front matter"},
    ),
    "a key twice": (twice, "twice|duplicate", {"settings": SAME, "catalog": SAME}),
    "trailing comma": (lambda text: text.replace("\n}", ",\n}"), "trailing comma", {"settings": SAME}),
    "comment": (lambda text: text.replace("{\n", "{\n// ours\n", 1), "no comments", {"settings": SAME}),
    "lone backslash": (lambda text: text.replace(NAME, r"C:\data"), "escape|backslash", {}),
}
# A skill always loads. With these it loads as something else, and says why.
CHANGES_A_SKILL = {
    "code page",
    "curly quotes",
    "one curly quote",
    "zero-width space",
    "Markdown fence",
    "lone backslash",
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_means_the_same_however_it_is_saved_or_the_cause_is_named(quiver, kind):
    place, read, clean = FILES[kind]
    quiver.run("up")
    path = quiver.state.parent / place
    path.parent.mkdir(exist_ok=True)
    path.write_text(clean)
    wanted, said = read(quiver, path)
    assert said == "" and (kind == "prices" or NAME in json.dumps(wanted, ensure_ascii=False)), wanted

    wrong = {}
    for way, (save, usual, others) in WAYS.items():
        saved, cause = save(clean), others.get(kind, usual)
        if saved == clean:
            assert way in ("trailing comma", "comment") and not place.endswith(".json")
            continue
        path.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        result, said = read(quiver, path)
        if cause == SAME:
            is_right = (result, said) == (wanted, "")
        elif kind == "skill":
            is_right = re.search(cause, said) and (result == wanted) != (way in CHANGES_A_SKILL)
        else:
            is_right = re.search(cause, said) and result is None
        if not is_right:
            wrong[way] = (result, said)
    assert not wrong, "\n".join(f"{way}: {outcome}" for way, outcome in wrong.items())

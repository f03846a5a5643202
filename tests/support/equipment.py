"""A server, a skill and a verified card in the local catalogs, with local servers that have their files."""

import json

from .catalogs import lines
from .community import DRIVE, DRIVER, package
from .git_server import GitServer
from .packages import Mirror, publish
from .paths import write
from .quiver import Agent, Json, Quiver
from .waiting import TIMEOUT, wait_until

SERVER = "org.example/weather"
SKILL = "---\nname: brewing\ndescription: Use when making tea.\n---\n\nSteep for 4f9a minutes.\n"


def weather_server(quiver: Quiver, *more: Json) -> Mirror:
    """The telling server, which needs the secret WEATHER_KEY. `more` are further ways to run it."""
    mirror = Mirror(quiver).configure(quiver)
    mirror.npm("weather", "1.0.0")
    variables = [
        {"name": "WEATHER_KEY", "description": "From your account", "isRequired": True, "isSecret": True},
        {"name": "UNITS", "choices": ["metric", "imperial"], "default": "metric"},
    ]
    npm = {"registryType": "npm", "identifier": "weather", "version": "1.0.0"}
    publish(quiver, SERVER, {**npm, "environmentVariables": variables}, *more)
    return mirror


def brewing_skill(quiver: Quiver) -> str:
    """Returns an address for it. The catalog lists it as ann/skills/brewing, which would be on GitHub."""
    repository = GitServer(quiver).repository("ann/skills")
    repository.commit({"brewing/SKILL.md": SKILL})
    row = lines({"source": "ann/skills", "name": "brewing", "installs": 7})
    quiver.run("catalog", "import", "skills", "-", input=row)
    return f"{repository.url}/brewing"


def allowed_call(quiver: Quiver, agent: Agent, tool: str, **arguments: str) -> str:
    """Calls a stranger's tool over a new arrow, which asks first."""
    call = agent.stdio.start(tool, arguments)
    [question] = wait_until(lambda: quiver.json("approvals"), "the call to ask")
    quiver.run("approve", question["id"])
    text: str = call.result(TIMEOUT)["content"][0]["text"]
    return text


class TeaCard:
    """Its versions are commits of one repository. The catalog `team` lists the last that was released."""

    def __init__(self, quiver: Quiver) -> None:
        self.quiver, self.file = quiver, quiver.home / "verified.json"
        self.repository = GitServer(quiver).repository("ann/cards")
        quiver.run("catalog", "rm", "neurosquad")
        self.release("1.0.0", "clipboard.write")
        quiver.run("catalog", "add", "team", self.file)

    def release(self, version: str, *permissions: str) -> None:
        folder = self.quiver.home / "made/tea"
        package(folder, DRIVER, version=version, permissions=permissions, tools=[DRIVE])
        commit = self.repository.commit({"tea": folder})
        self.list(
            {
                "id": "tea-timer",
                "packageId": "tea",
                "name": {"en": "Tea timer"},
                "description": {"en": "Says when it has brewed"},
                "author": {"name": "Ann", "github": "ann"},
                "repo": self.repository.url,
                "path": "tea",
                "version": version,
                "commit": commit,
                "treeHash": self.repository.tree_hash("tea"),
                "permissions": sorted(permissions),
                "category": "fun",
                "license": "MIT",
                "official": False,
                "verifiedAt": "2030-01-01",
                "reviewer": "bob",
            }
        )

    def list(self, *entries: Json) -> None:
        whole = {"schemaVersion": 1, "updatedAt": "2030-01-02T00:00:00Z", "cards": entries}
        write(self.file, json.dumps(whole))

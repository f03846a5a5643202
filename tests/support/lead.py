"""An agent that edits the canvas."""

import json


class Lead:
    """A confined agent in canvas mode, whose tools the test calls from inside its sandbox."""

    def __init__(self, quiver, name="lead"):
        self.quiver, self.name = quiver, name

    def attempt(self, tool, arguments):
        words = ["exec", self.name, "--", "/run/quiver/bin/quiver", "tool", tool, json.dumps(arguments)]
        return self.quiver.run(*words, check=False)

    def call(self, tool, **arguments):
        done = self.attempt(tool, arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout) if done.stdout.startswith("{") else done.stdout

    def refused(self, tool, **arguments):
        done = self.attempt(tool, arguments)
        assert done.returncode != 0, done.stdout
        return done.stdout + done.stderr

    def spawn(self, kind, name, **more):
        assert self.call("canvas_spawn_card", kind=kind, name=name, **more) == {
            "status": "done",
            "name": name,
        }

    def connect(self, a, b, **more):
        return self.call("canvas_connect", **{"from": a, "to": b}, **more)

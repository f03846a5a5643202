"""A real keyring, on a bus of the test's own."""

import subprocess

from .paths import write
from .waiting import TIMEOUT, wait_until

# A bus that starts no service by itself.
BUS = """<busconfig><type>session</type><listen>unix:dir={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
SERVICE = "org.freedesktop.secrets"


class Desktop:
    def __init__(self, quiver, folder):
        self.quiver = quiver
        self.env = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), "PATH": quiver.env["PATH"]}
        config = write(folder / "bus.conf", BUS.format(folder))
        bus = self.start("dbus-daemon", "--nofork", "--print-address", f"--config-file={config}")
        self.address = {"DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip()}
        self.env |= self.address

    def start(self, *command):
        process = subprocess.Popen(
            command, env=self.env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.quiver.cleanup.callback(process.wait)
        self.quiver.cleanup.callback(process.kill)
        return process

    def run(self, *command):
        return subprocess.run(command, env=self.env, text=True, capture_output=True, timeout=TIMEOUT).stdout

    def call(self, method, *arguments):
        words = ["--print-reply", f"--dest={SERVICE}", "/org/freedesktop/secrets"]
        return self.run("dbus-send", *words, f"org.freedesktop.Secret.Service.{method}", *arguments)

    def start_keyring(self):
        self.keyring = self.start("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
        self.keyring.stdin.write("password")
        self.keyring.stdin.close()
        wait_until(lambda: "collection/login" in self.call("ReadAlias", "string:default"), "the keyring")

    def stored(self):
        return self.run("secret-tool", "lookup", "application", "quiver")

"""Secrets are kept in the desktop's keyring, here a real one on a bus of the test's own."""

import signal

import pytest

from support import wait_until
from support.keyring import Desktop

VALUE = "kept-in-the-keyring"


@pytest.fixture
def desktop(quiver, tmp_path_factory):
    desktop = Desktop(quiver, tmp_path_factory.mktemp("d"))
    quiver.env |= desktop.address
    return desktop


def add(quiver, name="shell", value=VALUE):
    quiver.run("add", "terminal", name, "--secret", "KEY", input=value + "\n")
    assert_has(quiver, name, value)


def assert_has(quiver, name="shell", value=VALUE):
    quiver.wait_card(name, state="ready")
    assert quiver.sh(name, 'echo "$KEY" | tr a-z A-Z').stdout.strip() == value.upper()


def files_with(quiver, value=VALUE):
    return [
        path for path in quiver.state.rglob("*") if path.is_file() and value.encode() in path.read_bytes()
    ]


def test_a_secret_lives_in_the_keyring_for_as_long_as_its_card(quiver, desktop):
    desktop.start_keyring()
    add(quiver)
    assert "keyring" in quiver.json("status")["vault"]
    assert desktop.stored() == VALUE
    quiver.run("down")
    assert not files_with(quiver)
    assert_has(quiver)
    quiver.run("rm", "shell", "--yes")
    wait_until(lambda: not desktop.stored(), "the entry to go")


def test_without_a_keyring_a_private_file_holds_a_secret_until_there_is_one(quiver, desktop):
    add(quiver)
    [file] = files_with(quiver)
    assert file.stat().st_mode & 0o777 == 0o600
    assert str(file) in quiver.json("status")["vault"]
    quiver.run("down")
    desktop.start_keyring()
    assert_has(quiver)
    assert desktop.stored() == VALUE
    assert not files_with(quiver)


def test_a_locked_keyring_stops_only_the_cards_that_need_it(quiver, desktop):
    desktop.start_keyring()
    add(quiver)
    quiver.run("down")
    desktop.call("Lock", "array:objpath:/org/freedesktop/secrets/collection/login")
    wait_until(lambda: "the keyring is locked" in str(quiver.card("shell")), "the reason")
    add(quiver, "other", "kept-in-the-file")
    assert files_with(quiver, "kept-in-the-file")


def test_a_keyring_that_hangs_holds_up_nothing_for_long(quiver, desktop):
    desktop.start_keyring()
    add(quiver)
    desktop.keyring.send_signal(signal.SIGSTOP)
    add(quiver, "other", "kept-in-the-file")
    assert files_with(quiver, "kept-in-the-file")

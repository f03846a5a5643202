"""A `quiver` that cargo alone has built. `scripts/check-install` makes one, and runs these."""

import pytest

from support.card_frames import EXAMPLES


@pytest.mark.parametrize(
    ("command", "lack"),
    [
        (["web"], "the canvas page"),
        (["add", "card", "log", EXAMPLES["log"], "--yes"], "the runtime for cards"),
    ],
)
def test_it_says_what_it_lacks_and_how_to_get_it(quiver, command, lack):
    said = quiver.fails(*command)
    assert f"built without {lack}" in said and "run `scripts/install`" in said
    assert "ready" not in [card["state"] for card in quiver.json("ls")]

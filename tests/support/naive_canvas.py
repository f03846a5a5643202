"""The rules of docs/arrows.md and docs/canvas-mode.md for agents, MCP servers and notes, as two dictionaries.

A card's name starts with its kind. A method that can be refused returns `done`, `pending` or `refused`.
"""

from dataclasses import dataclass, field, replace

TOOLS = {"server": ["a", "b"], "note": ["note_read", "note_append"], "agent": [], "external": []}


def kind(card: str) -> str:
    return card.rstrip("0123456789")


def is_agent(card: str) -> bool:
    return kind(card) in ("agent", "external")


def oriented(a: str, b: str) -> tuple[str, str]:
    """The card that would gain, and the one that would give."""
    return (a, b) if is_agent(a) and kind(b) != "external" else (b, a)


@dataclass(frozen=True)
class Terms:
    read_only: bool = False
    tools: frozenset[str] | None = None
    # In a wish, None leaves it to the default.
    ask: bool | None = None

    def allows(self, tool: str) -> bool:
        return (tool == "note_read" or not self.read_only) and (self.tools is None or tool in self.tools)

    def cut_to(self, limit: "Terms") -> "Terms":
        named = [tools for tools in (self.tools, limit.tools) if tools is not None]
        tools = frozenset.intersection(*named) if named else None
        return Terms(self.read_only or limit.read_only, tools, bool(self.ask or limit.ask))

    def is_within(self, limit: "Terms") -> bool:
        return self.cut_to(limit) == self


WHOLE = Terms(ask=False)


@dataclass
class Arrow:
    terms: Terms
    maker: str | None = None
    # The agent from whose arrow it is derived.
    holder: str | None = None
    excused: set[str] = field(default_factory=set)


class NaiveCanvas:
    def __init__(self) -> None:
        self.makers: dict[str, str | None] = {}
        self.in_canvas_mode: set[str] = set()
        self.arrows: dict[tuple[str, str], Arrow] = {}

    def add(self, card: str, maker: str | None = None) -> None:
        self.makers[card] = maker
        self.in_canvas_mode.add(card)

    def remove(self, card: str) -> None:
        del self.makers[card]
        self.arrows = {ends: arrow for ends, arrow in self.arrows.items() if card not in ends}
        self.settle()

    def settle(self) -> None:
        for (taker, giver), arrow in self.arrows.items():
            if arrow.holder is None:
                continue
            if not (source := self.arrows.get((arrow.holder, giver))):
                del self.arrows[taker, giver]
                return self.settle()
            if not arrow.terms.is_within(source.terms):
                arrow.terms, arrow.excused = arrow.terms.cut_to(source.terms), set()
                return self.settle()

    def wished(self, taker: str, giver: str, wish: Terms) -> Terms | None:
        gives_nothing = taker == giver or not is_agent(taker) or kind(giver) == "external"
        is_unenforceable = wish.read_only and kind(giver) == "server"
        if gives_nothing or is_unenforceable or (wish.tools and not any(map(wish.allows, wish.tools))):
            return None
        return replace(wish, ask=kind(giver) == "server" if wish.ask is None else wish.ask)

    def connect(self, a: str, b: str, wish: Terms) -> str:
        taker, giver = oriented(a, b)
        if not (terms := self.wished(taker, giver, wish)):
            return "refused"
        holder = self.arrows.get((taker, giver), Arrow(terms)).holder
        stays_derived = holder and terms.is_within(self.arrows[holder, giver].terms)
        self.arrows[taker, giver] = Arrow(terms, holder=holder if stays_derived else None)
        self.settle()
        return "done"

    def disconnect(self, taker: str, giver: str, by: str | None = None) -> str:
        if by and (by not in self.in_canvas_mode or self.arrows[taker, giver].maker != by):
            return "refused"
        del self.arrows[taker, giver]
        self.settle()
        return "done"

    def call(self, caller: str, callee: str, tool: str) -> str:
        arrow = self.arrows.get((caller, callee))
        if not arrow or not arrow.terms.allows(tool):
            return "refused"
        return "pending" if arrow.terms.ask and tool not in arrow.excused else "done"

    def line(self, card: str | None) -> list[str]:
        """The card, the one that spawned it, and so on."""
        return [card, *self.line(self.makers[card])] if card and card in self.makers else []

    def team(self, lead: str) -> list[str]:
        return [card for card in self.makers if lead in self.line(card)]

    def spawn(self, lead: str, card: str) -> str:
        if lead not in self.in_canvas_mode or len(self.line(lead)) > 3:
            return "refused"
        self.add(card, lead)
        self.arrows[lead, card] = Arrow(WHOLE, lead)
        return "done"

    def share(self, lead: str, a: str, b: str, wish: Terms) -> str:
        taker, giver = oriented(a, b)
        if lead not in self.in_canvas_mode or not self.wished(taker, giver, wish):
            return "refused"
        there, source = self.arrows.get((taker, giver)), self.arrows.get((lead, giver))
        if there and not (there.maker == lead and there.holder):
            return "done" if replace(wish, ask=there.terms.ask).is_within(there.terms) else "pending"
        is_own = self.makers[taker] == lead and (lead, taker) in self.arrows
        if not (is_own and source and all(map(source.terms.allows, wish.tools or []))):
            return "pending"
        self.arrows[taker, giver] = Arrow(wish.cut_to(source.terms), lead, lead)
        self.settle()
        return "done"

    def dismiss(self, lead: str, card: str) -> str:
        line, going = self.line(card), self.team(card)
        if lead not in self.in_canvas_mode or lead not in line[1:]:
            return "refused"
        for it in line[: line.index(lead)] + going:
            if self.arrows.get((self.makers[it] or "", it), Arrow(Terms())).terms != WHOLE:
                return "refused"
        for it in going:
            self.remove(it)
        return "done"

"""Makes a log long, by writing records as the kernel does."""

import json
import time
from binascii import hexlify
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from .quiver import Quiver

SEGMENT_BYTES = 64 << 20
TOOLS = ("search", "read_file", "write_file", "list_issues", "run_query")
PERIOD = 7000


def made_up(number: int, agent: str | None = None) -> tuple[bytes, bytes]:
    """A line without its numbers and its chain, and its content: calls and replies, and some refusals."""
    pair, content = number // 2, b""
    agent, server, host = agent or f"agent-{pair % 20}", f"server-{pair % 7}", f"host-{number}.test:443"
    entry: dict[str, Any] = {"workspace": "default"}
    if number % 1000 == 999:
        entry |= {"from": agent, "to": host, "op": "tunnel.open", "verdict": "deny"}
        entry["reason"] = f"CONNECT to {host}: there is no arrow"
    else:
        sender, receiver, op = (server, agent, "reply") if number % 2 else (agent, server, "call")
        entry |= {"from": sender, "to": receiver, "op": op, "tool": TOOLS[pair % len(TOOLS)]}
        entry |= {"verdict": "allow", "arrow": 1_000_000 + pair % 140}
        content = b'{"path":"src/module_%d.rs","note":"item-%d-end"}' % (pair % 900, number)
    entry |= {"size": len(content), "sha256": sha256(content).hexdigest()}
    fields = json.dumps(entry, separators=(",", ":")).encode()[1:-1]
    kept = b',"kept":{"at":%%d,"len":%d}' % len(content) if content else b"%.0a"
    return b'{"seq":%d,"time":"%s%s",' + fields + kept + b',"prev":"%s"', content


def lengthen(
    quiver: Quiver,
    count: int,
    step: float = 0.01,
    ago: float = 0,
    agents: Mapping[int, str] | None = None,
    segment_bytes: int = SEGMENT_BYTES,
) -> int:
    """Stops the kernel, and adds records `step` seconds apart that end `ago`. Returns the first's number.

    They repeat after `PERIOD`. `agents` gives some of them another agent, by their place.
    """
    quiver.run("up")
    quiver.run("down")
    folder = quiver.state / "log"
    last = json.loads(max(folder.glob("*.jsonl")).read_bytes().splitlines()[-1])
    first, previous = last["seq"] + 1, last["hash"].encode()
    moment, pace = round((time.time() - ago - count * step) * 1000), round(step * 1000)
    usual = [made_up(number) for number in range(min(count, PERIOD))]
    rare = {number: made_up(number, agent) for number, agent in (agents or {}).items()}
    endings = [b".%03dZ" % ms for ms in range(1000)]
    done, second, clock = 0, None, b""
    while done < count:
        lines: list[bytes] = []
        contents, size, kept = [], 0, 0
        for number in range(done, count):
            now, ms = divmod(moment + number * pace, 1000)
            if now != second:
                second, clock = now, time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)).encode()
            form, content = rare.get(number) or usual[number % PERIOD]
            line = form % (first + number, clock, endings[ms], kept, previous)
            contents.append(content)
            kept += len(content)
            previous = hexlify(sha256(line).digest())
            lines += (line, b',"hash":"', previous, b'"}\n')
            size += len(line) + 76
            if size + kept >= segment_bytes:
                break
        (folder / f"{first + done:012}.jsonl").write_bytes(b"".join(lines))
        (folder / f"{first + done:012}.content").write_bytes(b"".join(contents))
        done = number + 1
    return int(first)

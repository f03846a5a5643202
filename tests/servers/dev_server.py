#!/usr/bin/env python3
"""A small web application. Run alone, it takes a port and the word that its first page shows."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STYLE = "<style>body { font: 18px sans-serif; margin: 24px } button, input { font: inherit }</style>"
PAGES = {
    "/": """<title>Shop</title><h1>Shop of WORD</h1>
        <button onclick="fetch('/order').then(r => r.text()).then(it => out.textContent = it)">Buy</button>
        <p id=out>No order yet</p>""",
    "/form": """<title>Form</title><form action=/done>
        <label>Name <input name=name value=old></label>
        <select name=size aria-label=Size><option>small<option>large</select></form>
        <button onclick="this.textContent = 'answer ' + confirm('Sure?')">Ask</button>
        <button disabled>Never</button>
        <a href=/done target=_blank>Pop</a> <a href=/file download=report.txt>Save</a>
        <a href="file:///run/quiver/home/">Local</a>
        <iframe srcdoc="<button onclick='this.textContent = 7 * 6'>Inner</button>"></iframe>
        <script>console.log('ready', {count: 3}); missing()</script>""",
    "/done": "<title>Done</title><h1>Thank you</h1><script>document.cookie = 'seen=yes'</script>",
    "/long": "<title>Long</title>" + "".join(f"<p>Row {row} of a long page</p>" for row in range(1500)),
    "/live": """<title>Live</title><body style="height: 3000px; background: rgb(0, 128, 0)">
        <input style="position: fixed; inset: 0; width: 300px; height: 80px" oninput="document.title = value">
        <button style="position: fixed; top: 100px; left: 0; width: 300px; height: 80px"
            onclick="document.title = 'answer ' + prompt('Who?')">Ask</button>
        <script>onscroll = () => document.title = 'scrolled'</script>""",
    "/stream": """<body>streaming
        <script>new EventSource('/events').onerror = () => document.body.append('stream cut')</script>""",
}


class Handler(BaseHTTPRequestHandler):
    word = "nobody"

    def do_GET(self) -> None:
        path = self.path.split("?")[0]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if path == "/events" else "text/html")
        self.end_headers()
        if path == "/events":
            self.rfile.read()
        elif path in PAGES:
            self.wfile.write(
                f"<!doctype html><meta charset=utf-8>{STYLE}{PAGES[path]}".replace("WORD", self.word).encode()
            )
        else:
            self.wfile.write(b"Order 1729 is placed")


if __name__ == "__main__":
    Handler.word = sys.argv[2]
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print("listening on", server.server_port, flush=True)
    server.serve_forever()

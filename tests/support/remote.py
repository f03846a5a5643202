"""A remote MCP server and an OAuth server, both on the loopback, that a test can make misbehave."""

import base64
import hashlib
import json
import queue
import secrets
import threading
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from .quiver import Json
from .waiting import TIMEOUT
from .web import Authority, Page, Server

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "token", "hang", "resume")]
# No parser gives these back as they are written.
AWKWARD = '{"content":[],"structuredContent":{"n":123456789012345678901234567890,"x":1.50}}'


class Site(Server):
    def __init__(self, authority: Authority | None = None, origin: str | None = None) -> None:
        super().__init__(Visit)
        self.origin = origin or f"http://127.0.0.1:{self.port}"
        self.seen: list[Json] = []
        # By path or JSON-RPC method: the status, body and headers of its next answers.
        self.faults: dict[str, list[tuple[int, Any, dict[str, str]]]] = {}
        if authority:
            self.socket = authority.context.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def fail(self, what: str, status: int, body: Any = b"", times: int = 1, **headers: str) -> None:
        self.faults.setdefault(what, []).extend([(status, body, headers)] * times)

    def asked(self, what: str) -> list[Json]:
        return [request for request in self.seen if request["what"] == what]

    def serve(self, visit: "Visit", request: Json) -> None:
        raise NotImplementedError


class Visit(Page):
    def say(self, body: Any, status: int = 200, **fields: str) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.answer(data, status, Content_Type="application/json", **fields)

    def do_GET(self) -> None:
        site: Any = self.server
        url, body = urlsplit(self.path), self.body().decode()
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body or url.query))
        headers = {name.lower(): value for name, value in self.headers.items()}
        what = fields.get("method", url.path)
        request = {"what": what, "verb": self.command, "path": url.path, "query": url.query}
        site.seen.append(request := {**request, "fields": fields, "headers": headers})
        if site.faults.get(what):
            status, said, more = site.faults[what].pop(0)
            return self.say(said, status, **more)
        site.serve(self, request)

    do_POST = do_GET


class Issuer(Site):
    """Checks all that a client must get right. Refresh tokens work once."""

    def __init__(self) -> None:
        super().__init__()
        self.issuer = f"{self.origin}/tenant"
        self.clients: dict[str, Json] = {}
        self.codes: dict[str, Json] = {}
        self.access: dict[str, Json] = {}
        self.refresh: dict[str, Json] = {}
        self.issued: list[str] = []
        self.metadata: Json = {
            "issuer": self.issuer,
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
            **{
                f"{name}_endpoint": f"{self.origin}/{name}"
                for name in ("authorization", "token", "registration")
            },
        }

    def serve(self, visit: Visit, request: Json) -> None:
        fields = request["fields"]
        match request["path"]:
            case "/tenant/.well-known/openid-configuration":
                visit.say(self.metadata)
            case "/registration":
                self.clients[client := secrets.token_hex(4)] = fields
                visit.say({**fields, "client_id": client}, 201)
            case "/authorization":
                assert fields["redirect_uri"] in self.clients[fields["client_id"]]["redirect_uris"]
                assert (fields["response_type"], fields["code_challenge_method"]) == ("code", "S256")
                self.codes[code := secrets.token_hex(8)] = fields
                answer = urlencode({"code": code, "state": fields["state"], "iss": self.issuer})
                visit.say(b"", 302, Location=f"{fields['redirect_uri']}?{answer}")
            case "/token":
                self.token(visit, fields, request["headers"].get("authorization"))
            case _:
                visit.say(b"", 404)

    def token(self, visit: Visit, fields: Json, basic: str | None) -> None:
        login = base64.b64decode(basic[6:]).decode().split(":") if basic else [fields["client_id"], None]
        if login[1] != self.clients[login[0]].get("secret"):
            return visit.say({"error": "invalid_client"}, 401)
        if fields["grant_type"] == "refresh_token":
            grant = self.refresh.pop(fields["refresh_token"], None)
        elif grant := self.codes.pop(fields["code"], None):
            digest = hashlib.sha256(fields["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).rstrip(b"=").decode() == grant["code_challenge"]
            assert fields["redirect_uri"] == grant["redirect_uri"]
        if not grant or (grant["client_id"], grant["resource"]) != (login[0], fields["resource"]):
            return visit.say({"error": "invalid_grant"}, 400)
        access, refresh = f"access-{secrets.token_hex(8)}", f"refresh-{secrets.token_hex(8)}"
        self.access[access] = self.refresh[refresh] = grant
        self.issued += [access, refresh]
        visit.say(
            {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}
        )


class Remote(Site):
    """Streamable HTTP with sessions, at /mcp. With an issuer, it wants that one's tokens."""

    def __init__(self, issuer: Issuer | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.url, self.issuer = f"{self.origin}/mcp", issuer
        self.about: Json = {"resource": self.url, "authorization_servers": [issuer and issuer.issuer]}
        self.tools = list(TOOLS)
        self.sessions: set[str] = set()
        # What to send on the GET stream. `None` ends it.
        self.notices: queue.Queue[str | None] = queue.Queue()
        self.hung_up = threading.Event()

    def serve(self, visit: Visit, request: Json) -> None:
        headers, message = request["headers"], request["fields"]
        # The first, if there are several, as real servers take it.
        token = visit.headers.get("authorization", "").removeprefix("Bearer ")
        if request["path"] != "/mcp":
            return visit.say(self.about) if request["path"] == "/about" else visit.say(b"", 404)
        if self.issuer and self.issuer.access.get(token, {}).get("resource") != self.url:
            challenge = f'Bearer resource_metadata="{self.origin}/about", scope="read"'
            return visit.say(b"", 401, WWW_Authenticate=challenge)
        if request["what"] == "initialize":
            self.sessions.add(session := secrets.token_hex(8))
            hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            hello["serverInfo"] = {"name": "mock", "version": "1"}
            return visit.say({"jsonrpc": "2.0", "id": message["id"], "result": hello}, Mcp_Session_Id=session)
        if (
            headers.get("mcp-session-id") not in self.sessions
            or headers["mcp-protocol-version"] != "2025-06-18"
        ):
            return visit.say(b"", 404)
        if request["verb"] == "GET":
            return self.stream(visit, headers.get("last-event-id"))
        if "id" not in message:
            return visit.say(b"", 202)
        match message.get("params", {}).get("name"):
            case None:
                result = json.dumps({"tools": self.tools})
            case "echo":
                result = AWKWARD
            case "token":
                result = json.dumps({"content": [{"type": "text", "text": f"you are {token}"}]})
            case tool:
                visit.answer(None, Content_Type="text/event-stream")
                if tool == "resume":
                    visit.wfile.write(f"id: {message['id']}\nretry: 10\ndata:\n\n".encode())
                    return None
                visit.rfile.read()
                return self.hung_up.set()
        return visit.say(f'{{"jsonrpc":"2.0",\n"id":{message["id"]},"result":{result}}}'.encode())

    def stream(self, visit: Visit, resumed: str | None) -> None:
        visit.answer(None, Content_Type="text/event-stream")
        if resumed:
            result = {"content": [{"type": "text", "text": "resumed"}]}
            visit.wfile.write(
                f"data: {json.dumps({'jsonrpc': '2.0', 'id': int(resumed), 'result': result})}\n\n".encode()
            )
            return
        try:
            while notice := self.notices.get(timeout=5 * TIMEOUT):
                visit.wfile.write(f"data: {notice}\r\n\r\n".encode())
        except queue.Empty:
            pass

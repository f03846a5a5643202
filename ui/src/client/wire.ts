// Made from the wire crate by `QUIVER_UPDATE=1 cargo test --workspace --lib typescript`.

/**
 * What an agent is doing, as its own CLI reports it.
 */
export type Activity = { status: AgentStatus,
/**
 * What it asks, when it needs input.
 */
question: string | null,
/**
 * Why its queued prompts are not delivered yet, while it has any.
 */
waiting: string | null, };

export type AgentStatus = "working" | "needs-input" | "finished" | "idle" | "exited";

export type AgentUsage = { id: CardId, name: Name, removed: boolean,
/**
 * Nothing, if none of it is known.
 */
usage: Spans | null,
/**
 * Why its usage, or the latest part of it, is not known.
 */
unknown: string | null,
/**
 * Over `since` if that was asked for, or else all time.
 */
models: { [key in string]: Totals }, };

export type Answer = "Once" | { "For": Duration } | "Always" | "Deny";

/**
 * A question for the user.
 */
export type Approval = {
/**
 * The sequence number of the record that asked.
 */
id: string, time: Time, workspace: Name, kind: ApprovalKind, from: Name,
/**
 * The card that is called, or the host that is wanted.
 */
to: string | null, summary: string, tool: string | null,
/**
 * A call's whole arguments, as JSON text.
 */
arguments: string | null, changes: Array<ToolChange>,
/**
 * The arrow that is asked for.
 */
arrow: ArrowView | null,
/**
 * What would become reachable.
 */
opens: Array<Reached>,
/**
 * The card that is asked for. Adding it is what approves the request.
 */
wanted: Wanted | null, };

export type ApprovalKind = "call" | "tools" | "site" | "arrow" | "card" | "notice";

export type Arrow = { id: ArrowId,
/**
 * The card that gains something, whichever way the arrow was drawn. One that carries messages stays as drawn.
 */
from: CardId,
/**
 * The card that gives it.
 */
to: CardId, terms: Terms,
/**
 * The card that drew it, unless the user did.
 */
maker: CardId | null,
/**
 * The arrow that it was derived from. It is never wider than that one, and goes with it.
 */
source: ArrowId | null, };

/**
 * An arrow's identity. It is never used again after the arrow is removed.
 */
export type ArrowId = number;

export type ArrowView = { id: ArrowId, workspace: Name, from: Name, to: Name, gift: Gift,
/**
 * What it gives, in words.
 */
gives: string, terms: Terms,
/**
 * The card that drew it, unless the user did.
 */
maker: Name | null,
/**
 * The arrow that it was derived from, and goes with.
 */
source: ArrowId | null, };

export type Budget = { limit: Limit, per: Period, };

export type BudgetView = { limit: Limit, per: Period,
/**
 * In the present period.
 */
spent: Totals, resets: Time | null,
/**
 * Why prompts are held, while they are.
 */
held: string | null,
/**
 * The agents whose usage it cannot count.
 */
uncounted: Array<Name>, };

export type Card = { id: CardId, workspace: Name, name: Name,
/**
 * The name of its [`Kind`](crate::kind::Kind).
 */
kind: string, spec: Spec, };

/**
 * A card's identity. It is never used again after the card is removed.
 */
export type CardId = number;

/**
 * A card, as the user names it.
 */
export type CardRef = { workspace: Name, name: Name, };

export type CardView = { id: CardId, name: Name, workspace: Name, kind: string, state: State,
/**
 * Why it last ended, or why it cannot be used.
 */
problem: Problem | null,
/**
 * How often it was started again after it ended by itself.
 */
restarts: number,
/**
 * It was given something that it gets only at its next start.
 */
restart_owed: boolean,
/**
 * An agent that the user runs, which Quiver cannot confine.
 */
unconfined: boolean, confinement: Confinement | null, usage: Usage | null,
/**
 * The first process of its sandbox.
 */
pid: number | null,
/**
 * Our own processes that serve it.
 */
host_pids: Array<number>,
/**
 * The ports that it listens on, inside its sandbox.
 */
ports: Array<number>, command: Array<string>,
/**
 * The names of its secrets.
 */
secrets: Array<string>, path: string | null, hosts: Array<Rule>, credential: Credential | null,
/**
 * The site is there for an agent's model.
 */
model_host: boolean,
/**
 * Refused hosts that the user is not asked about.
 */
muted: Array<Rule>,
/**
 * Its tools, as agents see them.
 */
tools: Array<string>,
/**
 * The end of its standard error.
 */
stderr: string,
/**
 * What its hosts last remarked.
 */
remarks: Array<string>, settings: { [key in string]: string }, activity: Activity | null,
/**
 * Where it is drawn, once a client has placed it.
 */
place: Place | null,
/**
 * Changes whenever a built-in card's state does, or a server's tools do.
 */
revision: number,
/**
 * Why its workspace's budget holds its prompts.
 */
held: string | null,
/**
 * It serves one command, and goes with it.
 */
temporary: boolean,
/**
 * What its server called itself when it last started.
 */
server: Software | null, package: Package | null,
/**
 * The version that a rollback would bring back.
 */
previous_version: string | null,
/**
 * A community card's permissions.
 */
grants: Array<string>,
/**
 * What its host says that its frame should show, as JSON.
 */
face: string | null,
/**
 * The card that spawned it.
 */
maker: Name | null, canvas_mode: boolean, paused: boolean,
/**
 * Why its program is not to be started yet.
 */
unfinished: string | null,
/**
 * Why it cannot be removed as it is.
 */
guarded: string | null, };

/**
 * One change of authority. The log holds each one whole, so the canvas can be rebuilt from it.
 */
export type Change = { "add_workspace": Name } | { "remove_workspace": Name } | { "put_card": Card } | { "remove_card": CardId } | { "put_arrow": Arrow } | { "remove_arrow": ArrowId } | { "pin": { card: CardId, tools: Array<Tool>, } } | { "put_toolchain": Toolchain } | { "mute": { card: CardId, hosts: Array<Rule>, } } | { "put_budget": { workspace: Name, budget: Budget | null, } } | { "put_retention": Retention } | { "prune": Pruned };

export type Commit = { id: string, author: string, subject: string, };

/**
 * What a running sandbox is really held by. Namespaces, Landlock and seccomp are always there.
 */
export type Confinement = {
/**
 * The layers, by name.
 */
layers: Array<string>, landlock_abi: number, limits: Limits,
/**
 * How memory and processes are limited: `cgroup` or `rlimit+watch`.
 */
limits_by: string,
/**
 * The `.git` entries that are mounted read-only.
 */
read_only_git: Array<string>,
/**
 * The ignored `.env*` files that are masked, as best effort.
 */
masked: Array<string>,
/**
 * What this system cannot enforce, in a sentence each.
 */
gaps: Array<string>, };

export type Connected = { arrow: ArrowView,
/**
 * What the card now reaches through the other one, and did not before.
 */
lends: Array<Reached>,
/**
 * The card gets this only at its next start.
 */
restart_owed: boolean, };

export type Credential = {
/**
 * The token is this user's password in a `Basic` login.
 */
user: string | null,
/**
 * Further variables that hold the placeholder.
 */
variables: Array<string>, read_only: boolean, scope: Scope, };

export type Diff = { agent: Name,
/**
 * The user's folder.
 */
folder: string,
/**
 * The agent works in a private clone of it. Otherwise the changes may be anyone's, and no commit is listed.
 */
worktree: boolean, branch: string | null,
/**
 * Those that are not merged yet, newest first.
 */
commits: Array<Commit>,
/**
 * What those commits change, together.
 */
committed: Array<FileChange>, uncommitted: Array<FileChange>,
/**
 * A commit, a file or a part of a patch was left out.
 */
truncated: boolean, };

/**
 * How serde writes a `std::time::Duration`.
 */
export type Duration = { secs: number, nanos: number };

export type Endpoint = { url: string, third_party_url: string, token: string, };

/**
 * To the page. `Done` or `Failed` ends each job that the page does not cancel.
 */
export type Event = { "Status": Status } | { "Approvals": Array<Approval> } | { "Pulses": Array<Pulse> } | { "KernelGone": string | null } | { "Response": { response: Response, payload: string, } } | { "Ran": Ran } | { "Warnings": Array<string> } | { "Link": string } | { "Folder": Folder } | { "Screen": Size } | { "Resized": Size } | "Done" | { "Failed": string };

export type Exec = { card: CardRef, command: Array<string>,
/**
 * The client's own folder. It is used if the card has it.
 */
workdir: string | null,
/**
 * Rows and columns, to run on a terminal.
 */
terminal: [number, number] | null, };

export type FileChange = { path: string, renamed_from: string | null, status: FileStatus,
/**
 * As git has it: `100644`, `100755`, `120000` for a link, `160000` for a repository, `000000` for nothing.
 */
mode: string, binary: boolean,
/**
 * Lines.
 */
added: number, removed: number,
/**
 * In git's unified format, if it was asked for and fits.
 */
patch: string | null, };

export type FileStatus = "added" | "modified" | "deleted" | "renamed" | "retyped" | "untracked";

export type Folder = {
/**
 * The real one.
 */
path: string, is_git: boolean, warnings: Array<string>,
/**
 * The names of its folders, without the hidden ones.
 */
inside: Array<string>,
/**
 * It has more than are listed.
 */
is_cut: boolean, };

/**
 * What an arrow can carry.
 */
export type Gift = "tools" | "folder" | "site" | "messages" | "ports" | "key";

/**
 * One host, in its only spelling: a lower-case name with no final dot, or an address.
 */
export type Host = string;

/**
 * Where the start of a record's content lies in its segment's content file.
 */
export type Kept = { at: number, len: number,
/**
 * Left out when the kept bytes are the whole content.
 */
sha256?: string | null, };

export type Limit = { "usd": number } | { "tokens": number };

/**
 * What one card's processes may use together.
 */
export type Limits = { memory_bytes: number,
/**
 * Processes and threads.
 */
processes: number,
/**
 * For each process.
 */
open_files: number, };

/**
 * Stands for the whole log up to one record. As text it is `SEQ:HASH:CHANGES`.
 */
export type LogHead = { seq: number, hash: string,
/**
 * The SHA-256 of the lines so far that hold a change of authority. Pruning leaves those.
 */
changes: string, };

/**
 * An entry, in its place in the chain.
 */
export type LogRecord = { seq: number, time: Time,
/**
 * The size of the content, which is the payload as it was delivered.
 */
size: number, sha256: string, kept?: Kept | null, prev: string, hash: string,
/**
 * The kept content. It is filled in for queries that ask, and is not part of the chain.
 */
content?: string | null, workspace?: Name | null, from: string, to: string,
/**
 * A third card that the record concerns, such as the other end of an arrow.
 */
about?: Name | null, op: string, tool?: string | null, verdict: Verdict, reason?: string | null, arrow?: ArrowId | null,
/**
 * The record that this one follows from: a reply's call, or an answer's question.
 */
follows?: number | null, traffic?: Traffic | null, change?: Change | null, };

/**
 * Small files in the private home, which the kernel keeps the same for all cards with a login of this name.
 */
export type Login = { name: Name,
/**
 * Paths relative to the home.
 */
files: Array<string>, };

export type Merge = { agent: Name, preview: Preview | null,
/**
 * The commit that the user's branch is now at, if the work landed.
 */
merged: string | null,
/**
 * The branch that has the work, if it was kept as one.
 */
kept: string | null, };

/**
 * The name of a card or a workspace, safe to print and to paste into a shell.
 */
export type Name = string;

export type NewCard = { card: CardRef, kind: string, spec: Spec,
/**
 * The values of the program's secrets, in their order.
 */
secrets: Array<string>,
/**
 * Cards of its workspace to connect it to before its first start.
 */
arrows?: Array<[Name, Wish]>,
/**
 * The id of the request for this card, which adding it approves.
 */
answers?: string, };

/**
 * From the page. All but the last three start a job.
 */
export type Order = "Live" | { "Ask": { request: Request, payload: string, } } | { "Run": { workspace: Name | null, arguments: Array<string>, input: string, } } | { "Warnings": string } | { "Terminal": { card: CardRef, size: Size | null, } } | { "View": CardRef } | { "Login": { cli: Name, size: Size, } } | { "Export": { query: Query, csv: boolean, } } | { "Folder": string } | { "Resize": Size } | { "Drawn": number } | "Cancel";

/**
 * What a reply's payload is.
 */
export type Outcome = "Result" | "Error" | "Text" | "Failed" | "NoSuchTool";

/**
 * Files that Quiver keeps for a card, in [`Home::package`](crate::home::Home::package): a community card, a skill
 * or an installed server.
 */
export type Package = { name: string, version: string,
/**
 * Where it came from, whatever the version: a repository, a local folder or a registry's name for it.
 */
origin: string,
/**
 * Its folder inside that repository, or nothing for the root.
 */
folder: string,
/**
 * The branch or tag that an update follows.
 */
follows: string | null, commit: string | null,
/**
 * The SHA-256 that its files are pinned to.
 */
hash: string,
/**
 * A skill's description, or a community card's manifest as JSON.
 */
about: string, };

/**
 * A workspace as it was just after one record.
 */
export type Past = { seq: number, time: Time, cards: Array<PastCard>, arrows: Array<ArrowView>, };

export type PastCard = { id: CardId, name: Name, kind: string, command: Array<string>, path: string | null, hosts: Array<Rule>, };

/**
 * By the user's calendar. A week starts on Monday.
 */
export type Period = "day" | "week" | "month" | "total";

/**
 * A card's rectangle on the canvas, in pixels at full zoom.
 */
export type Place = { x: number, y: number, width: number, height: number, };

/**
 * What a merge would do, as git worked it out beside the user's repository.
 */
export type Preview = {
/**
 * The user's branch.
 */
branch: string | null,
/**
 * The user's commit, and the agent's.
 */
head: string | null, tip: string, commits: Array<Commit>,
/**
 * What changes for the user. If there are conflicts, what the commits change.
 */
files: Array<FileChange>, truncated: boolean, fast_forward: boolean,
/**
 * The tree that a merge commit would have, and its author.
 */
tree: string | null, author: string | null, conflicts: Array<string>,
/**
 * Why it cannot land on the branch.
 */
obstacle: string | null, notes: Array<string>, };

export type Problem = { reason: string,
/**
 * The likely cause and the next step.
 */
hint: string | null,
/**
 * The end of its standard error at the time.
 */
stderr: string, };

/**
 * A foreign program, as it was found when its card was added.
 */
export type Program = {
/**
 * The first word is an absolute path.
 */
command: Array<string>, env: { [key in string]: string },
/**
 * The values are in the vault, never here.
 */
secrets: Array<Secret>,
/**
 * The program, its runtime and the user's `--read` paths.
 */
reads: Array<string>,
/**
 * Folders to put first on `PATH`.
 */
path: Array<string>, limits: Limits, login: Login | null, };

/**
 * Which of the records up to an anchor it shows to be as they were.
 */
export type Proven = "all" | "unpruned" | "changes";

/**
 * Of the records up to and with `head`, only the changes of authority are left.
 */
export type Pruned = { head: LogHead,
/**
 * The latest time among them.
 */
until: Time, };

/**
 * Something has just flowed between two parties, or was refused, once or more.
 */
export type Pulse = { workspace: Name | null, from: string, to: string, arrow: ArrowId | null, denied: boolean, };

export type Query = { workspace: Name | null, card: Name | null, denied: boolean, arrow: ArrowId | null,
/**
 * An operation, or the part of one before its dot.
 */
op: string | null, tool: string | null,
/**
 * Found in a record's names, operation, tool, reason or kept content. ASCII letters match in either case.
 */
text: string | null,
/**
 * At this time or later.
 */
since: Time | null,
/**
 * Before this time.
 */
until: Time | null,
/**
 * Only records with a higher number.
 */
after: number | null,
/**
 * Only records with a lower number.
 */
before: number | null,
/**
 * Only the first so many.
 */
first: number | null,
/**
 * Only the last so many.
 */
last: number | null, content: boolean,
/**
 * Goes on as records are written, unless `first` or `before` sets an end.
 */
follow: boolean, };

export type Ran = { ok: boolean, stdout: string, stderr: string, };

/**
 * All that a card can touch.
 */
export type Reach = { card: Name, unconfined: boolean, reaches: Array<Reached>,
/**
 * What it has without an arrow.
 */
given: Array<string>, warnings: Array<string>, };

export type Reached = { card: Name, kind: string,
/**
 * What the last step gives, in words.
 */
gives: string,
/**
 * The cards on the way, with both ends.
 */
path: Array<Name>,
/**
 * The way leads through a folder that both cards have, which the log does not see.
 */
shared_folder: boolean,
/**
 * A site that is there for an agent's model.
 */
model_host: boolean, };

/**
 * A workspace's usage.
 */
export type Report = { workspace: Name, agents: Array<AgentUsage>,
/**
 * Of the agents that are listed. It is a lower bound if any of them has an `unknown`.
 */
total: Spans, budget: BudgetView | null, prices_as_of: string, prices_file: string,
/**
 * Why that file is not used.
 */
prices_problem: string | null, };

export type Request = { "Status": { workspace: Name | null, measure: boolean, } } | "Watch" | { "Place": Array<[CardRef, Place]> } | { "Read": CardRef } | { "Tools": CardRef } | { "Set": { card: CardRef, key: string, value: string | null, } } | { "Secret": { card: CardRef, name: string, } } | { "CanvasMode": { card: CardRef, on: boolean, } } | { "Pause": { workspace: Name, card: Name | null, paused: boolean, } } | { "AddWorkspace": Name } | { "RemoveWorkspace": Name } | { "Add": NewCard } | { "Remove": CardRef } | { "Restart": CardRef } | { "Connect": { from: CardRef, to: Name, wish: Wish, preview: boolean, } } | { "Disconnect": { from: CardRef, to: Name, } } | { "PutToolchain": Toolchain } | { "Endpoint": { card: CardRef, renew: boolean, } } | { "Open": { card: CardRef, stream: Stream, } } | { "Call": { card: CardRef, tool: string, } } | { "Put": { card: CardRef, name: string, } } | { "Exec": Exec } | { "Signal": number } | { "Dial": { card: CardRef, port: number, } } | { "Approvals": { workspace: Name | null, } } | { "Answer": { id: string, answer: Answer, } } | { "Mute": string } | { "Unmute": { card: CardRef, host: Rule, } } | { "Past": { workspace: Name, seq: number, } } | { "Log": Query } | "Verify" | { "Why": { from: CardRef, to: Name, } } | { "Reach": CardRef } | { "Usage": { workspace: Name, agent: Name | null, since_days: number | null, refresh: boolean, } } | { "Budget": { workspace: Name, budget: Budget | null, } };

export type Response = "Done" | { "Failed": string } | { "Status": Status } | "Changed" | "State" | { "Tools": Array<ToolView> } | { "Card": CardView } | { "Connected": Connected } | { "Said": Array<string> } | { "Endpoint": Endpoint } | "Descriptors" | { "Reply": Outcome } | { "Exited": number } | { "Approval": Approval } | "Records" | { "Verified": Verified } | { "Past": Past } | { "Why": Why } | { "Reach": Reach } | { "Usage": Report };

/**
 * With neither limit, everything is kept.
 */
export type Retention = { seconds: number | null, bytes: number | null, };

/**
 * One line of a site card: `example.org`, `*.example.org:8443`, `127.0.0.1:5432`, or `*` for any public site.
 */
export type Rule = string;

/**
 * The requests that a site with a token, or an arrow to one, is narrowed to. `None` is any.
 */
export type Scope = { methods: Array<string> | null,
/**
 * Each stands for itself and all that is below it.
 */
paths: Array<string> | null, };

export type Secret = {
/**
 * The variable that holds the value, or its placeholder.
 */
name: string,
/**
 * If set, the value stays outside the sandbox and is put into requests for this service alone.
 */
service: Service | null, };

/**
 * The one web service that a secret is for.
 */
export type Service = {
/**
 * The variable that gives the program its local base URL.
 */
url_variable: string, tls: boolean, host: Host, port: number,
/**
 * The base URL's path: empty, or starting with a slash. The local base URL has the same one.
 */
path: string, };

export type Size = { rows: number, columns: number, };

/**
 * A program's own word on what it is. Nothing checks it.
 */
export type Software = { name: string, version: string, };

/**
 * Each span is made of whole days, and ends with today.
 */
export type Spans = { today: Totals, last_7_days: Totals, last_30_days: Totals, all: Totals, since: Totals | null, };

/**
 * What the user said that a card is. Each kind uses the parts that it needs.
 */
export type Spec = { program: Program | null,
/**
 * A folder's real path.
 */
folder: string | null,
/**
 * A site's hosts.
 */
hosts: Array<Rule>, credential: Credential | null,
/**
 * The site is there for an agent's model.
 */
model_host: boolean,
/**
 * The loopback port of an agent that runs outside Quiver.
 */
port: number | null,
/**
 * What the card's kind makes of these is its own business.
 */
settings: { [key in string]: string },
/**
 * The card goes when the connection that added it closes.
 */
temporary: boolean, package: Package | null,
/**
 * What the card was before its last update.
 */
previous: Spec | null,
/**
 * The [permissions](crate::grant) of a card that needs them beside its arrows, with all that they imply.
 */
grants: Array<string>,
/**
 * The names of secrets that only its net-host gets.
 */
kept_secrets: Array<string>,
/**
 * The card that spawned it.
 */
maker: CardId | null,
/**
 * An agent that may spawn cards and share what it holds.
 */
canvas_mode: boolean, paused: boolean,
/**
 * While this is set, its program is not started, and the text says why. `exec` still works.
 */
unfinished: string | null,
/**
 * While this is set, it cannot be removed, and the text says why.
 */
guarded: string | null, };

export type State = "starting" | "ready" | "restarting" | "failed";

export type Status = { pid: number, version: string, home: string,
/**
 * Where new secrets are kept.
 */
vault: string, records: number,
/**
 * Why the log or the database cannot be written, while that lasts.
 */
trouble: string | null, approvals: number, workspaces: Array<Name>, toolchains: Array<Toolchain>, cards: Array<CardView>, arrows: Array<ArrowView>, };

/**
 * What a client speaks to a host.
 */
export type Stream = "Mcp" | "Terminal" | "View";

/**
 * How an arrow is narrowed.
 */
export type Terms = { read_only: boolean,
/**
 * Only these tools, by their own names.
 */
tools: Array<string> | null,
/**
 * Ask the user before each call.
 */
ask: boolean,
/**
 * Tools that the user has excused from asking, and until when.
 */
excused: { [key in string]: Time | null }, until: Time | null,
/**
 * The `.git` folders inside a folder are writable too.
 */
git_write: boolean, scope: Scope, };

/**
 * Milliseconds since 1970. In JSON it is RFC 3339 text, in UTC.
 */
export type Time = string;

/**
 * No token is in two of these.
 */
export type Tokens = { input: number,
/**
 * Reasoning too.
 */
output: number, cache_read: number, cache_write: number,
/**
 * Written to a cache that lasts an hour, which costs more.
 */
cache_write_1h: number, };

/**
 * One tool of a card.
 */
export type Tool = {
/**
 * The name by which its own card knows it.
 */
name: string,
/**
 * The MCP tool object, as its card wrote it.
 */
definition: string,
/**
 * `FORMULA:HASH`. Two definitions that mean the same have the same one.
 */
fingerprint: string, };

/**
 * One tool that was added, changed or removed. The two sides are MCP tool objects.
 */
export type ToolChange = { tool: string, before: string | null, after: string | null, };

/**
 * One of a card's tools. A stranger's is as it was pinned.
 */
export type ToolView = {
/**
 * As its own card knows it.
 */
name: string,
/**
 * As agents see it.
 */
public_name: string,
/**
 * The MCP tool object, as JSON text.
 */
definition: string,
/**
 * Its server has changed or removed it since, so it cannot be called.
 */
held: boolean, };

/**
 * Something of the user's that processes get without an arrow, once the user has accepted it.
 */
export type Toolchain = { name: string, accepted: boolean, reads: Array<string>, path: Array<string>, env: { [key in string]: string },
/**
 * As [`Plan::files`](crate::plan::Plan::files).
 */
files: { [key in string]: string }, };

export type Totals = { requests: number, tokens: Tokens, total_tokens: number,
/**
 * Nothing, if any of the tokens has no known price.
 */
usd: number | null,
/**
 * The cost of those that have one.
 */
known_usd: number, unpriced_tokens: number, };

/**
 * The bytes that went through a tunnel.
 */
export type Traffic = { sent: number, received: number, };

/**
 * What a sandbox uses now.
 */
export type Usage = { memory_bytes: number, cpu_ms: number, processes: number, };

export type Verdict = "allow" | "deny";

export type Verified = { ok: boolean,
/**
 * How many records are sound, from the first.
 */
records: number,
/**
 * The hash of the last sound one.
 */
head: string, first_bad: number | null, problem: string | null, pruned: Pruned | null,
/**
 * What the head that it was checked against proves.
 */
proven: Proven | null, };

/**
 * A card that another card wants.
 */
export type Wanted = { kind: string,
/**
 * Without one, or if it is taken, a free one is chosen.
 */
name: Name | null,
/**
 * The asker's own words, such as `cli`, `source` or `reason`. Those who draft the card read them.
 */
options: { [key in string]: string },
/**
 * Only these of the asker's folders and sites. `None` shares them all.
 */
share: Array<Name> | null,
/**
 * No arrow is drawn to it.
 */
apart: boolean, };

/**
 * Why one card can or cannot reach another.
 */
export type Why = { from: Name, to: Name, reaches: boolean,
/**
 * The cards on the way, with both ends.
 */
path: Array<Name>,
/**
 * One sentence for each step, or the reason and the next step.
 */
because: Array<string>, };

/**
 * The narrowing that the user asked for.
 */
export type Wish = { read_only: boolean, tools: Array<string> | null,
/**
 * `None` asks for third-party tools only.
 */
ask: boolean | null, lasts: Duration | null, git_write: boolean, scope?: Scope, };

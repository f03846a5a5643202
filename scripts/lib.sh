# shellcheck shell=bash
# shellcheck disable=SC2034  # The scripts that source this file use its variables.
# What the scripts share: finding the checkout, and installing what is missing.
# Everything here talks on standard error and leaves standard input alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=$(cd "$root" && realpath -m "${CARGO_TARGET_DIR:-target}")
runtime=$root/hosts/card-host/runtime
system_path=/usr/local/bin:/usr/bin:/bin

# Root's tools are run by an unprivileged account, so they cannot live in root's home.
if ((EUID == 0)); then
  cache=/var/cache/quiver-tools
else
  cache=${XDG_CACHE_HOME:-$HOME/.cache}/quiver-tools
fi

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

# Names a command, then runs it.
step() {
  local line="${1##*/} ${*:2}"
  say "==> ${line:0:100}"
  "$@"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo; run it as root, then try again: $*"
  fi
}

# locked NAME COMMAND...: runs the command while no other checkout runs one of that name.
locked() {
  (
    umask 022
    mkdir -p "$cache"
    exec 9>"$cache/$1.lock"
    flock 9
    "${@:2}" 9>&-
  ) </dev/null >&2
}

missing_packages() {
  local use package command
  while read -r use package command; do
    [[ -n $package && " $* " == *" $use "* ]] || continue
    [[ -n $command ]] && PATH=$system_path command -v "$command" >/dev/null && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done <"$root/scripts/debian-packages.txt"
}

install_packages() {
  say "Installing $*"
  # The tests start an sshd of their own. The package would also start one that listens for everybody.
  if [[ " $* " == *" openssh-server "* ]]; then
    say "Writing /etc/ssh/sshd_not_to_be_run, so that the system's sshd stays off; delete it if you want one"
    as_root install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
  fi
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "$@"
}

# need_packages USE...: the rows of debian-packages.txt with one of these uses.
need_packages() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  if command -v apt-get >/dev/null; then
    locked apt install_packages "${missing[@]}"
  else
    say "This is not Debian or Ubuntu. If a step fails, install your system's form of: ${missing[*]}"
  fi
}

need_rust() {
  command -v cargo >/dev/null || PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
  command -v cargo >/dev/null || die "cargo is not on PATH; install Rust with rustup, then try again"
}

fill_once() {
  [[ -e $2/.complete ]] && return
  rm -rf "$2"
  mkdir "$2"
  "$1" "$2"
  touch "$2/.complete"
}

# cached NAME FILL FILE...: sets $NAME to a folder that `FILL FOLDER` has filled, once for these files' content.
cached() {
  local key
  key=$(cat "${@:3}" | sha256sum)
  printf -v "$1" %s "$cache/$1-${key:0:16}"
  [[ -e ${!1}/.complete ]] || locked "$1" fill_once "$2" "${!1}"
}

fill_python_tools() {
  say "Installing the pinned Python tools into $1"
  /usr/bin/python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$root/tests/tools/requirements.txt"
}

fill_node_tools() {
  say "Installing the pinned npm packages into $1"
  cp "$root"/tests/tools/{package.json,package-lock.json,.npmrc} "$1"
  (cd "$1" && npm ci --no-audit --no-fund --no-update-notifier --loglevel=error)
}

# No install script runs, so the links that some of them would make are made here.
fill_agent_clis() {
  say "Installing the pinned agent CLIs (1.6 GB) into $1"
  cp "$root"/tests/tools/agents/{package.json,package-lock.json,.npmrc} "$1"
  (cd "$1" && npm ci --no-audit --no-fund --loglevel=error)
  mkdir "$1/bin"
  ln -s "$1"/node_modules/{.bin/{node,codex,copilot,pi},@anthropic-ai/claude-code-linux-x64/claude} "$1/bin"
  ln -s "$1/node_modules/@aaif/goose-binary-linux-x64/bin/goose" "$1/bin"
}

# Sets $python_tools to a venv.
need_python_tools() {
  cached python_tools fill_python_tools "$root/tests/tools/requirements.txt" <(/usr/bin/python3 --version)
}

# Sets $node_tools to a folder that holds node_modules.
need_node_tools() {
  cached node_tools fill_node_tools "$root/tests/tools/package-lock.json"
}

need_page_packages() {
  need_packages page
  [[ $root/ui/node_modules/.package-lock.json -nt $root/ui/package-lock.json ]] ||
    (cd "$root/ui" && step npm ci --no-audit --no-fund --loglevel=error) </dev/null >&2
}

need_runtime_packages() {
  need_packages page
  [[ $runtime/node_modules/.package-lock.json -nt $runtime/package-lock.json ]] ||
    (cd "$runtime" && step npm ci --no-audit --no-fund --loglevel=error) </dev/null >&2
}

build_runtime() {
  local main=$runtime/dist/main.js
  local sources=("$runtime"/{src,build.mjs,package-lock.json} "$root/ui/src/mirror/messages.ts")
  [[ -e $main && -z $(find "${sources[@]}" -newer "$main") ]] && return
  need_runtime_packages
  (cd "$runtime" && step npm run --silent build) </dev/null >&2
}

# Builds ui/dist and the cards' runtime, which cargo then puts into the binary. What is up to date is left alone.
build_page() {
  build_runtime
  local page=$root/ui/dist/index.html
  [[ -e $page && -z $(find "$root"/ui/{src,index.html,package-lock.json,vite.config.ts} -newer "$page") ]] && return
  need_page_packages
  (cd "$root/ui" && step npm run --silent build) </dev/null >&2
}

fill_react_card() {
  say "Building the React example card into $1"
  tar -C "$root" --exclude={node_modules,dist} -c examples/cards/trends hosts/card-host/sdk | tar -C "$1" -x
  (cd "$1/examples/cards/trends" && npm ci --no-audit --no-fund --loglevel=error && npm run --silent build)
  mv "$1/examples/cards/trends/dist" "$1"
  rm -r "$1"/{examples,hosts}
}

# Sets $react_card to a folder whose dist is the example that needs a build.
need_react_card() {
  cached react_card fill_react_card "$root"/examples/cards/trends/{*.*,src/*,public/*} "$root"/hosts/card-host/sdk/*.*
}

# Sets $agent_clis to a folder whose bin holds the CLIs and the Node that they need.
need_agent_clis() {
  cached agent_clis fill_agent_clis "$root/tests/tools/agents/package-lock.json"
}

fill_library_card() {
  say "Building the test card on React, Radix, Motion, Recharts and Chart.js into $1"
  tar -C "$root/tests/cards" --exclude={node_modules,dist} -c library | tar -C "$1" -x
  (cd "$1/library" && npm ci --no-audit --no-fund --loglevel=error && node_modules/.bin/vite build)
  mv "$1/library/dist" "$1"
  rm -r "$1/library"
}

# Sets $library_card to a folder whose dist is that card.
need_library_card() {
  cached library_card fill_library_card "$root"/tests/cards/library/{*.*,src/*,public/*}
}

build_release() {
  need_packages run
  need_rust
  build_page
  (cd "$root" && cargo build --release --locked --bin quiver) </dev/null >&2
}

# Exports QUIVER_BIN: the one that was given, or else a fresh release build.
need_quiver() {
  [[ -n ${QUIVER_BIN:-} ]] || build_release
  QUIVER_BIN=$(realpath -e "${QUIVER_BIN:-$target/release/quiver}")
  export QUIVER_BIN
}

# Sets what a script needs in order to drive the page with the tests' Python.
need_page_driver() {
  need_packages run example browser
  need_python_tools
  build_page
  need_quiver
  export PYTHONPATH=$root/tests
}

# window COMMAND [ARGUMENTS]: runs cargo on quiver-desktop, which is a workspace of its own.
window() {
  (cd "$root/ui/desktop" && CARGO_TARGET_DIR=$target/desktop cargo "$@") </dev/null
}

python_tools='' node_tools='' agent_clis='' react_card='' library_card=''

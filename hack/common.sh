# shellcheck shell=bash
# What the scripts here share. Source it; it runs nothing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/target/tools
PATH=$tools/bin:$PATH

# Everything that these scripts start is on loopback.
export NO_PROXY=127.0.0.1,localhost${NO_PROXY:+,$NO_PROXY}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

children=()

# Stops the processes in `children`, newest first.
stop_children() {
  local index
  for ((index = ${#children[@]} - 1; index >= 0; index--)); do
    kill "-${1:-TERM}" "${children[index]}" 2>/dev/null || true
    wait "${children[index]}" 2>/dev/null || true
  done
  children=()
}

# await SECONDS PID COMMAND...: runs COMMAND until it succeeds; fails at the deadline, or once PID has ended.
await() {
  local deadline=$((SECONDS + $1)) pid=$2
  shift 2
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) && kill -0 "$pid" 2>/dev/null || return 1
    sleep 0.2
  done
}

# oc where hack/tools could get it, else kubectl.
client_name() {
  if [[ -x $tools/bin/oc ]]; then echo oc; else echo kubectl; fi
}

# Below the range that the kernel gives to outgoing connections.
free_port() {
  local port=$((20000 + $(od -An -N2 -tu2 /dev/urandom) % 12000))
  if (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then free_port; else echo "$port"; fi
}

# shellcheck shell=bash disable=SC2154 # common.sh sets root
# A cluster, a lab and a controller in a temporary folder, which end with the script. Source it after common.sh.

say() { printf '\n== %s\n' "$*"; }

# open_stage NAME PROGRAMS: makes `dir`. PROGRAMS is the folder that has rackwright and rackwright-lab.
open_stage() {
  dir=$(mktemp -d "${TMPDIR:-/tmp}/rackwright-$1.XXXXXX") programs=$2
  trap 'trap "" INT TERM HUP; stop_children; rm -rf "$dir"' EXIT
  trap 'exit 130' INT TERM HUP
  export KUBECONFIG=$dir/admin.kubeconfig KUBECACHEDIR=$dir/cache
  client=$(client_name)
}

give_up() {
  "$client" get bmh >&2 || true
  "$client" get machines -o wide >&2 2>/dev/null || true
  tail -n 20 "$dir"/{cluster,lab,controller}.log >&2 || true
  die "$@"
}

# start_cluster FLAG...
start_cluster() {
  mkfifo "$dir/lifeline"
  "$root/hack/cluster" "$@" "$dir" <"$dir/lifeline" >"$dir/cluster.log" 2>&1 &
  children+=($!)
  exec 9>"$dir/lifeline"
  await 300 $! grep -qx ready "$dir/cluster.log" || give_up "the cluster did not start"
}

# start_lab FLAG...: sets `files` to the URL of --files.
start_lab() {
  TMPDIR=$dir "$programs/rackwright-lab" "$@" >"$dir/lab.log" 2>&1 9>&- &
  children+=($!)
  await 30 $! grep -qx ready "$dir/lab.log" || give_up "the lab did not start"
  # shellcheck disable=SC2034 # for the caller
  files=$(awk '$1 == "files" { sub("/$", "", $2); print $2 }' "$dir/lab.log")
}

# start_controller FLAG...: sets `controller` to its process.
start_controller() {
  RACKWRIGHT_METRICS_ADDR=${RACKWRIGHT_METRICS_ADDR:-0} KUBECONFIG=$dir/controller.kubeconfig \
    "$programs/rackwright" run --health-addr 0 "$@" >"$dir/controller.log" 2>&1 9>&- &
  controller=$!
  children+=("$controller")
}

# shows HOST FIELD VALUE: whether its status has that.
shows() {
  [[ $("$client" get bmh "$1" -o "jsonpath={.status.$2}") == "$3" ]]
}

# shellcheck shell=bash
# What the paper's experiments share. A script sources this file, calls `read_options "$@"`,
# names its runs with `plan`, and calls `run_plan`.

set -u

experiment=$(basename "$0" .sh)
vlab=${VLAB:-vlab}
size=quick venue=sim seed=1 repeat=1 rtt=2ms/50ms
clients='' hosts='' jobs='' out='' markers='' time_limit='' dry_run=''
extra=()
# A line for each run: its cost, seed, folder and flags.
planned=''

QUICK_NODES=600
# The livelock warning takes 20 sweeps without progress, and progress ends within about 10.
LIMIT_SWEEPS=30

usage() {
  sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
  cat <<END

Usage: $experiment.sh [OPTIONS] [-- FLAGS FOR EVERY vlab run]

  --size SIZE       paper, quick ($QUICK_NODES nodes a graph), or a number of nodes [$size]
  --on VENUE        sim (virtual time), standin, or a cluster's tcp://host:port [$venue]
  --hosts FILE      with a cluster, run on these hosts over ssh (see hosts.example)
  --seed N          the first seed [$seed]
  --repeat N        how many seeds [$repeat]
  --out DIR         where results go; finished ones are kept [results/$experiment-SIZE-VENUE]
  --jobs N          runs at once, in virtual time [one for each core]
  --rtt NEAR/FAR    added round trips, in whole milliseconds [$rtt]
  --clients N       how many clients [30]
  --markers         also run each rollback with the authors' marker writes
  --time-limit T    for the runs that can livelock [about $LIMIT_SWEEPS sweeps]
  --dry-run         print the runs and start none

VLAB names the binary, if it is not on PATH.
END
}

refuse() {
  echo "error: $1" >&2
  exit 2
}

# expect OPTION VALUE PATTERN DESCRIPTION
expect() {
  [[ $2 =~ ^($3)$ ]] || refuse "$1 takes $4, not '$2'"
}

read_options() {
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) usage; exit ;;
      --markers) markers=yes ;;
      --dry-run) dry_run=yes ;;
      --) shift; extra=("$@"); break ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
      --size | --on | --hosts | --seed | --repeat | --out | --jobs | --rtt | --clients | --time-limit)
        [ -n "${2-}" ] || refuse "$1 needs a value"
        set_option "$1" "$2"
        shift ;;
      *) refuse "unknown option '$1'; see --help" ;;
    esac
    shift
  done
  [[ -z $hosts || $venue == tcp:* ]] || refuse "--hosts needs --on tcp://host:port"
  if [ "$venue" = sim ]; then
    jobs=${jobs:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}
  elif [ "${jobs:=1}" != 1 ]; then
    refuse "--jobs needs --on sim: runs in real time would slow one another"
  fi
  out=${out:-results/$experiment-$size-${venue/tcp:*/cluster}${hosts:+-hosts}}
}

set_option() {
  local ms='(0|[1-9][0-9]{0,4})ms'
  case $1 in
    --size) expect "$@" 'paper|quick|[1-9][0-9]{0,7}' 'paper, quick or a number'; size=$2 ;;
    --on) expect "$@" 'sim|standin|tcp://.+' 'sim, standin or tcp://host:port'; venue=$2 ;;
    --seed) expect "$@" '0|[1-9][0-9]{0,17}' 'a whole number'; seed=$2 ;;
    --repeat) expect "$@" '[1-9][0-9]{0,2}' 'a number from 1 to 999'; repeat=$2 ;;
    --jobs) expect "$@" '[1-9][0-9]{0,2}' 'a number from 1 to 999'; jobs=$2 ;;
    --clients) expect "$@" '[1-9][0-9]{0,3}' 'a number from 1 to 9999'; clients=$2 ;;
    --rtt) expect "$@" "$ms/$ms" 'whole milliseconds, such as 2ms/50ms'; rtt=$2 ;;
    --time-limit) expect "$@" '[0-9a-z.]+' 'a duration such as 10m, or none'; time_limit=$2 ;;
    --hosts) hosts=$2 ;;
    --out) out=${2/#-/./-} ;;
  esac
}

# plan CASE PROGRAM KIND:NODES MODE[,MODE...] [FLAGS...]
# Adds each mode with each seed, under the folder CASE. NODES is the paper's size.
plan() {
  local case=$1 program=$2 kind=${3%:*} nodes=${3#*:} modes=${4//,/ } mode
  shift 4
  case $size in
    paper) ;;
    quick) nodes=$QUICK_NODES ;;
    *) nodes=$size ;;
  esac
  for mode in $modes; do
    plan_seeds "$mode" "$*"
    if [ "$mode" = rollback ] && [ -n "$markers" ]; then
      plan_seeds rollback-markers "$* --markers"
    fi
  done
}

# This and the next two read the variables of `plan`.
plan_seeds() {
  local name=$1 flags="--program $program --graph $kind:$nodes --mode $mode --rtt $rtt $2" cost n
  # Without locks only the coin is sure to end; the paper's skipping can miss a change for good.
  case "$program $mode $2" in
    *'--pick coin'*) ;;
    'coloring eve-as'* | *'--skip paper'*) flags="$flags --time-limit ${time_limit:-$(usual_limit "$2")}" ;;
  esac
  [ -z "$clients" ] || flags="$flags --clients $clients"
  cost=$(relative_cost "$2")
  for ((n = seed; n < seed + repeat; n++)); do
    planned+="$cost $n $case/$name-seed$n $flags"$'\n'
  done
}

# The time of LIMIT_SWEEPS sweeps by the busiest client.
usual_limit() {
  local near=${rtt%%ms*} far=${rtt#*/} trips=7
  # The client with a social graph's hubs reads about 33 neighbours a node.
  [ "$kind" != social ] || trips=34
  [ "$mode" = eve-as ] || trips=$((trips * 10))
  # A third of the keys are near. The server gets a millisecond, and the detector 10 s.
  local trip_ms=$(((near + 2 * ${far%ms}) / 3 + 1)) share=$(((nodes - 1) / ${clients:-30} + 1))
  # With skipping, the few nodes that still move also write a stamp for each neighbour.
  [[ $1 != *--skip\ paper* ]] || share=$((share + 10))
  echo "$((LIMIT_SWEEPS * share * trips * trip_ms / 1000 + 10))s"
}

# A guess at the number of requests, which only decides the order.
relative_cost() {
  local cost=$nodes
  [ "$program" = coloring ] || cost=$((cost * 6))
  [ "$kind" != social ] || cost=$((cost * 4))
  case "$mode $kind $1" in
    eve-as* | fast*) ;;
    *planar*random*) cost=$((cost * 10)) ;;
    *planar*) cost=$((cost * 2)) ;;
    *) cost=$((cost * 12)) ;;
  esac
  echo "$cost"
}

# Makes the runs, draws them, and exits with the highest code met.
run_plan() {
  # Longest first keeps every core busy; seed by seed leaves whole pairs if a lab is stopped.
  local order=-k2,2n worst=0 children='' stopped=''
  [ "$venue" != sim ] || order=-k1,1nr
  planned=$(printf %s "$planned" | sort -s "$order")
  if [ -n "$dry_run" ]; then
    work
    exit
  fi
  command -v "$vlab" >/dev/null || refuse "cannot find $vlab; put it on PATH or set VLAB"
  claims=$(mktemp -d) || exit 1
  trap 'rm -rf "$claims"' EXIT
  trap interrupt INT TERM HUP
  # In groups of their own, runs hear each signal once, from here. A second would skip their cleanup.
  set -m
  for ((; jobs > 0; jobs--)); do
    work &
    children="$children $!"
  done
  set +m
  await_children
  if [ -e "$claims/stop" ]; then
    echo "$experiment.sh stopped early; finished runs are kept, and the same --out resumes" >&2
  else
    "$vlab" report "$out" &
    children=$!
    await_children
  fi
  exit "$worst"
}

# Takes the runs that no other worker has claimed. A timeout or a wrong answer stops nobody.
work() {
  local place=0 n folder flags command
  children=''
  trap interrupt TERM HUP
  unset VLAB_BOOTSTRAP
  while read -r _ n folder flags; do
    read -r -a flags <<<"$flags"
    command=("$vlab" run)
    [ -z "$hosts" ] || command=("$(dirname "$0")/hosts.sh" --hosts "$hosts")
    command+=("${flags[@]}" --seed "$n" --out "$out/$folder" --resume)
    case $venue in
      sim) command+=(--sim) ;;
      tcp:*) command+=(--bootstrap "$venue") ;;
    esac
    command+=(${extra[@]+"${extra[@]}"})
    if [ -n "$dry_run" ]; then
      printf '%q ' "${command[@]}"
      echo
      continue
    fi
    [ ! -e "$claims/stop" ] || break
    place=$((place + 1))
    (set -C; : >"$claims/$place") 2>/dev/null || continue
    "${command[@]}" </dev/null &
    children=$!
    await_children
  done <<<"$planned"
  return "$worst"
}

await_children() {
  local child code
  for child in $children; do
    wait "$child"
    code=$?
    # A signal cuts `wait` short, and the child may still be clearing its keys from the store.
    [ -z "$stopped" ] || { until wait; do :; done; code=130; }
    case $code in
      0 | 3 | 4) ;;
      *) : >"$claims/stop" ;;
    esac
    [ "$code" -le "$worst" ] || worst=$code
    [ -z "$stopped" ] || break
  done
  children=''
}

interrupt() {
  : >"$claims/stop"
  stopped=yes worst=130
  # shellcheck disable=SC2086  # a list of process ids
  kill $children 2>/dev/null
}

# shellcheck shell=bash
# What the paper's experiments share. A script sources this file, calls `read_options "$@"`,
# makes its runs with `run_case`, and calls `report`.

set -u

experiment=$(basename "$0" .sh)
size=quick on=sim rtt=2ms/50ms clients=30
out='' hosts='' jobs='' authors='' published='' time_limit='' dry_run='' highest_exit=0
shared_flags=(--resume)
# The paper's modes keep a server far from busy, and our published tables were made without queues.
server_flags=(--server-threads unlimited --server-time 200us)

QUICK_NODES=600
LIMIT_SWEEPS=30

# A script that is no part of the paper empties this.
as_published=--as-published

usage() {
  sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
  cat <<END

Usage: $experiment.sh [OPTIONS] [-- FLAGS FOR EVERY vlab run]

  --size SIZE       paper, quick ($QUICK_NODES nodes a graph), or a number of nodes [$size]
  --on WHAT         sim (virtual time), standin, or a cluster's tcp://host:port [$on]
  --out DIR         where results go; finished ones are kept [results/$experiment-SIZE-WHAT]
  --rtt NEAR/FAR    added round trips, in whole milliseconds [$rtt]
  --authors         use uniform planar graphs, and the tie-breaks of the first author's code
  --published FILE  set these times beside ours, as \`vlab report\` does
  --time-limit T    for the runs that can livelock [about $LIMIT_SWEEPS sweeps]

--hosts, --seed, --repeat, --jobs, --clients and --dry-run are those of \`vlab run\`.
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
  local ms='(0|[1-9][0-9]{0,4})ms'
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) usage; exit ;;
      --) shift; shared_flags+=("$@"); break ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
      --authors) authors=yes; shift; continue ;;
      --published) expect "$1" "${2-}" '.+' 'a file'; published=$2 ;;
      --dry-run) dry_run=yes; shared_flags+=("$1"); shift; continue ;;
      --size) expect "$1" "${2-}" 'paper|quick|[1-9][0-9]{0,7}' 'paper, quick or a number'; size=$2 ;;
      --on) expect "$1" "${2-}" 'sim|standin|tcp://.+' 'sim, standin or tcp://host:port'; on=$2 ;;
      --rtt) expect "$1" "${2-}" "$ms/$ms" 'whole milliseconds, such as 2ms/50ms'; rtt=$2 ;;
      --time-limit) expect "$1" "${2-}" '[0-9a-z.]+' 'a duration such as 10m, or none'; time_limit=$2 ;;
      --out) expect "$1" "${2-}" '.+' 'a folder'; out=${2/#-/./-} ;;
      --clients) expect "$1" "${2-}" '[1-9][0-9]{0,3}' 'a number from 1 to 9999'; clients=$2; shared_flags+=("$1=$2") ;;
      --hosts) expect "$1" "${2-}" '.+' 'a file'; hosts=$2; shared_flags+=("$1=$2") ;;
      --jobs) expect "$1" "${2-}" '[0-9]+' 'a whole number'; jobs=$2 ;;
      --seed | --repeat) expect "$1" "${2-}" '[0-9]+' 'a whole number'; shared_flags+=("$1=$2") ;;
      *) refuse "unknown option '$1'; see --help" ;;
    esac
    shift 2
  done
  [[ $on == sim || ${jobs:-1} == 1 ]] || refuse "--jobs needs --on sim: runs in real time would slow one another"
  case $on in
    sim)
      [[ ${shared_flags[*]} == *server-threads* ]] || shared_flags+=("${server_flags[@]}")
      shared_flags+=(--sim ${jobs:+"--jobs=$jobs"}) ;;
    tcp:*) shared_flags+=(--bootstrap "$on") ;;
  esac
  unset VLAB_BOOTSTRAP
  out=${out:-results/$experiment-$size-${on/tcp:*/cluster}${hosts:+-hosts}}
}

# run_case FOLDER PROGRAM KIND:NODES MODE[,MODE...] [FLAGS...], where NODES is the paper's size.
run_case() {
  local folder=$1 program=$2 kind=${3%:*} nodes=${3#*:} modes=${4//,/ } mode unlimited=()
  shift 4
  [ "$size" = paper ] || nodes=${size/quick/$QUICK_NODES}
  [ -z "$authors" ] || kind=${kind/planar/planar-uniform}
  local run=(run --program "$program" --graph "$kind:$nodes" --out "$out/$folder" "$@" "${shared_flags[@]}")
  [[ $* == *'--vary rtt'* ]] || run+=(--rtt "$rtt")
  [[ $program != coloring || ${run[*]} =~ (--|--vary\ )pick ]] || run+=(--pick least)
  [[ -z $authors || $program == coloring ]] || run+=(--param to_lower=true)
  [[ -z $authors || $program == matching ]] || run+=(--param start_at_id=true)
  for mode in $modes; do
    # Without locks the paper's picks may never end; its skipping can miss a change for good.
    case "$program $mode $*" in
      *'--pick coin'*) unlimited+=("$mode") ;;
      'coloring eve-as'* | *'--skip paper'*)
        run_modes "$mode" --time-limit "${time_limit:-$(usual_limit "$*")}" ;;
      *) unlimited+=("$mode") ;;
    esac
  done
  [ ${#unlimited[@]} -eq 0 ] || run_modes "${unlimited[*]}"
}

# run_modes 'MODE...' [FLAGS...]. It reads the variables of `run_case`.
run_modes() {
  local variant=$as_published
  # Without locks there are no markers to write.
  [ "$1" != eve-as ] || variant=
  # shellcheck disable=SC2086  # a list of words
  vlab "${run[@]}" $variant --vary mode $1 "${@:2}"
}

# The time of LIMIT_SWEEPS sweeps by the busiest client. It reads the variables of `run_case`.
usual_limit() {
  local near=${rtt%%ms*} far=${rtt#*/} trips=7
  # The client with a social graph's hubs reads about 33 neighbours a node.
  [ "$kind" != social ] || trips=34
  [ "$mode" = eve-as ] || trips=$((trips * 15))
  # A third of the keys are near. The server gets a millisecond, and the detector 10 s.
  local trip_ms=$(((near + 2 * ${far%ms}) / 3 + 1)) share=$(((nodes - 1) / clients + 1))
  # With skipping, the few nodes that still move also write a stamp for each neighbour.
  [[ $1 != *--skip\ paper* ]] || share=$((share + 10))
  echo "$((LIMIT_SWEEPS * share * trips * trip_ms / 1000 + 10))s"
}

vlab() {
  supervise "${VLAB:-vlab}" "$@"
}

# Passes a signal on, so that the run can clean up. A timeout or a wrong answer stops nothing.
supervise() {
  local code
  trap 'kill $!; wait; exit 130' INT TERM HUP
  (exec "$@") &
  wait $!
  code=$?
  [ "$code" -le "$highest_exit" ] || highest_exit=$code
  case $code in
    0 | 3 | 4) ;;
    127) refuse "cannot find $1; put it on PATH or set VLAB" ;;
    *) exit "$highest_exit" ;;
  esac
}

# Draws the runs, and exits with the highest code met. `drawn` may list what to draw.
report() {
  [ -n "$dry_run" ] || vlab report "$out" ${published:+"--published=$published"} ${drawn:+"--y=$drawn"}
  exit "$highest_exit"
}

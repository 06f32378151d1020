#!/usr/bin/env bash
# usage: hosts.sh [--hosts FILE] [--out DIR] [--repeat N] [--json] FLAGS OF vlab load...
#
# Does what `vlab run` does, with each role as a process on the host that FILE gives it (see
# hosts.example). Without --hosts all are on this machine, and without --bootstrap so is the store.
# --mode takes a comma list. Runs that have a finished result in DIR are not made again.
# Several runs end with a report in DIR/report.
#
#   VLAB, VLAB_REMOTE   the vlab program here and on the other hosts [vlab]
#   VLAB_SSH            the ssh command and its options [ssh]
set -u
# shellcheck source-path=SCRIPTDIR source=roles.sh
. "$(dirname "$0")/roles.sh"

vlab=${VLAB:-vlab} hosts='' out=results/$(date -u +%Y-%m-%dT%H%M%SZ)-hosts-$$
modes=eve-as first_seed=1 repeat=1 machines='' monitors='' keep='' json='' flags=() rollback_flags=''

read_flags() {
  while [ $# -gt 0 ]; do
    case $1 in
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
      -h | --help) sed -n '2,/^set/s/^# \{0,1\}//p' "$0" && exit ;;
      --json) json=--json && shift && continue ;;
      --resume) shift && continue ;;
      --markers | --clock-test) rollback_flags="$rollback_flags $1" && shift && continue ;;
      --hosts) hosts=${2:-} ;;
      --out) out=${2:-} ;;
      --mode) modes=${2:-} ;;
      --seed) first_seed=${2:-} ;;
      --repeat) repeat=${2:-} ;;
      --machines) machines=${2:-} ;;
      --monitors) monitors=${2:-} ;;
      --bootstrap) export VLAB_BOOTSTRAP=${2:-} ;;
      --node-addr) export VLAB_NODE_ADDR=${node_addr:+$node_addr,}${2:-} && node_addr=$VLAB_NODE_ADDR ;;
      --store) export VLAB_STORE=${2:-} ;;
      --timeout) export VLAB_TIMEOUT=${2:-} ;;
      *) [ "$1" != --keep ] || keep=1; flags+=("$1") && shift && continue ;;
    esac
    [ -n "${2:-}" ] || refuse "$1 needs a value"
    shift 2
  done
  [ ${#flags[@]} -gt 0 ] || refuse "name a graph with --graph; --help says more"
  [[ $first_seed =~ ^(0|[1-9][0-9]{0,17})$ ]] || refuse "--seed takes a whole number"
  [[ $repeat =~ ^[1-9][0-9]{0,5}$ ]] || refuse "--repeat takes a number from 1 to 999999"
  # This finds a misspelt mode or flag now, and not after hours of other runs.
  "$vlab" load "${flags[@]}" --mode "$modes" --help >/dev/null || exit 2
}

place_roles() {
  if [ -z "$hosts" ]; then
    client_hosts=('local 127.0.0.1')
  else
    read_hosts "$hosts"
    [ -n "${VLAB_BOOTSTRAP:-}" ] || refuse "--hosts needs --bootstrap or VLAB_BOOTSTRAP"
    machines=${machines:-${#client_hosts[@]}}
    [ ${#monitor_hosts[@]} -eq 0 ] || monitors=${monitors:-${#monitor_hosts[@]}}
  fi
  [ ${#monitor_hosts[@]} -gt 0 ] || monitor_hosts=("${client_hosts[@]}")
  [ ${#detector_hosts[@]} -gt 0 ] || detector_hosts=(local)
  flags+=(${machines:+--machines "$machines"} ${monitors:+--monitors "$monitors"})
}

# start_roles RUN LOADED, where LOADED is the line of `vlab load --json`. Counts them in $running.
start_roles() {
  local run=$1 loaded=$2 i host address listen
  [[ $loaded =~ \"machines\":([0-9]+) ]]
  for ((i = BASH_REMATCH[1] - 1; i >= 0; i--)); do
    host=${client_hosts[i % ${#client_hosts[@]}]% *}
    [[ $loaded != *'"proxy '$i\"* ]] || start_role "proxy $i" "$host" proxy --machine "$i"
    start_role "machine $i's clients" "$host" client --machine "$i"
  done
  for ((i = 0; ; i++)); do
    [[ $loaded == *'"monitor '$i\"* ]] || break
    read -r host address <<<"${monitor_hosts[i % ${#monitor_hosts[@]}]}"
    case $address in 127.*) listen=$address:0 ;; *:*) listen='[::]:0' ;; *) listen=0.0.0.0:0 ;; esac
    start_role "monitor $i" "$host" monitor --id "$i" --listen "$listen" --advertise "$address"
  done
  start_role detector "${detector_hosts[0]% *}" detect
}

start_role() {
  start "$@" --run "$run" <"$pipes/roles" >/dev/null
  running=$((running + 1))
}

# Waits for a role to end, and sets $status and $name. A signal makes it fail instead.
next_to_end() {
  read -r status name <&7 && [ -n "$name" ] && running=$((running - 1))
}

# Returns when all roles have left by themselves, or sets $halt and $failure at the first that fails.
await_roles() {
  while [ "$running" -gt 0 ] && [ -z "$halt" ]; do
    next_to_end || continue
    case "$status $name" in
      '0 '* | '3 detector '*) ;;
      '130 detector '*) halt=130 ;;
      '255 '*) failure="$name: the ssh connection failed" ;;
      *) failure="$name failed with status $status" ;;
    esac
    [ -z "$failure" ] || { halt=1 && say "$failure"; }
  done
}

# A step that a signal must not cut short.
step() { (trap '' INT TERM HUP && exec "$vlab" "$@"); }

# one_run FOLDER FLAG...: returns the status of `vlab collect`.
one_run() {
  local folder=$1 loaded run running=0 status name failure=''
  shift
  if grep -Eqs '"verdict": ?"(converged|timeout|wrong)"' "$folder/result.json"; then
    # This only prints the result, or refuses it if its settings were others.
    "$vlab" run "$@" --resume --out "$folder" $json
    return
  fi
  loaded=$("$vlab" load "$@" --json) || return
  [[ $loaded =~ \"run\":\"([^\"]+) ]] && run=${BASH_REMATCH[1]}
  say "$folder is run $run"
  if prepare "$folder"; then start_roles "$run" "$loaded" && await_roles; else halt=1; fi
  if [ "$running" -gt 0 ]; then
    step stop --run "$run" ${failure:+"--failed=$failure"}
    exec 9>&-
    while [ "$running" -gt 0 ]; do next_to_end; done
  fi
  step collect --run "$run" --out "$folder" $json
  status=$?
  if [ ! -e "$folder/result.json" ]; then
    say "run $run stays in the store for \`vlab collect --run $run\` and \`vlab clean --run $run\`"
  elif [ -z "$keep" ] && ! step clean --run "$run"; then
    say "keys are left in the store; remove them with \`vlab clean --run $run\`"
    halt=${halt:-1}
  fi
  return $status
}

# Makes a result folder, and sets aside the result of a run that did not finish.
prepare() {
  local number=1
  mkdir -p -- "$1" || return
  [ -e "$1/result.json" ] || return 0
  while [ -e "$1/unfinished-$number" ]; do number=$((number + 1)); done
  mkdir -- "$1/unfinished-$number" &&
    mv -- "$1/curves.csv" "$1/result.json" "$1/unfinished-$number"
}

node_addr='' halt='' highest=0
read_flags "$@"
place_roles

pipes=$(mktemp -d) && mkfifo "$pipes/ended" "$pipes/store" "$pipes/roles" "$pipes/ready" || exit 1
exec 7<>"$pipes/ended" 8<>"$pipes/store" 9<>"$pipes/roles"
trap 'exec 8>&- 9>&-; wait; rm -r "$pipes"' EXIT
trap 'halt=130; echo >&7' INT TERM HUP PIPE

if [ -z "${VLAB_BOOTSTRAP:-}" ]; then
  exec 6<>"$pipes/ready"
  start stand-in local serve --port 0 <"$pipes/store" >&6
  read -r -t 30 ready <&6 && [[ $ready =~ tcp://[^\"]+ ]] || exit "${halt:-1}"
  export VLAB_BOOTSTRAP=${BASH_REMATCH[0]}
fi

# Seeds go on the outside, so that a sweep that is cut short has whole pairs to compare.
for ((seed = first_seed; seed < first_seed + repeat; seed++)); do
  for mode in ${modes//,/ }; do
    folder=$out/$mode-seed$seed extra=$rollback_flags
    [[ $repeat -gt 1 || $modes == *,* ]] || folder=$out
    [[ $mode == rollback* || $modes != *rollback* ]] || extra=
    # shellcheck disable=SC2086
    one_run "$folder" "${flags[@]}" $extra --mode "$mode" --seed "$seed"
    status=$?
    case $status in 0 | 3 | 4) ;; *) halt=${halt:-$status} ;; esac
    [ -z "$halt" ] || exit $((halt > highest ? halt : highest))
    highest=$((status > highest ? status : highest))
  done
done
if [ "$folder" != "$out" ]; then
  # With --json, standard output holds the results and nothing else.
  [ -z "$json" ] || exec >&2
  "$vlab" report -- "$out" || highest=$((highest > 1 ? highest : 1))
fi
exit $highest

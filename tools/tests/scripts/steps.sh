#!/usr/bin/env bash
# The steps of a run, as separate processes: in eve-s without monitors, and in rollback with them.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

# run_in_steps MODE MONITOR_ID...
run_in_steps() {
  local mode=$1 run id roles=() monitors=()
  shift
  [ $# -eq 0 ] || monitors=(--monitors $#)
  run=$(vlab load --graph social:12 --program matching --mode "$mode" --rtt 250us/500us \
    --clients 3 --machines 2 "${monitors[@]}" --give-up-after 1m --time-limit 2m)
  for id in "$@"; do
    vlab monitor --run "$run" --id "$id" --listen 127.0.0.1:0 >"monitor$id" &
    roles+=($!)
  done
  for id in 0 1; do
    vlab client --run "$run" --machine "$id" &
    roles+=($!)
    vlab proxy --run "$run" --machine "$id" >"proxy$id" &
    roles+=($!)
  done
  vlab detect --run "$run"
  for id in "${roles[@]}"; do expect_status 0 wait "$id"; done
  vlab collect --run "$run" --out "$mode"
  vlab clean --run "$run"

  expect_text "$mode/result.json" '"verdict":"converged"' "\"mode\":\"$mode\"" '"achieved_ms"'
  expect_text proxy1 '"event":"ready"'
  [ "$(wc -l <"$mode/answer.csv")" -eq 13 ] || fail "the answer does not have 12 nodes"
  expect_no_trace
}

start_store
vlab store add vlab --replicas 3 --if-missing

run_in_steps eve-s
expect_text eve-s/result.json '"overlaps":null'

run_in_steps rollback 0 1
expect_text monitor1 '"event":"ready"'
expect_text rollback/result.json '"monitors":2' '"lost_monitors":[]'

#!/usr/bin/env bash
# How often consistency violating faults happen and what they cost, against the far round trip and
# on both routes. The paper has no such experiment. It needs jq, and writes cvfs.csv with a row for
# each program, route and round trip.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
rtt=2ms/100ms
read_options "$@"
command -v jq >/dev/null || refuse "cannot find jq"

farthest=${rtt#*/}
round_trips=$(for percent in 2 20 100; do echo "${rtt%/*}/$((${farthest%ms} * percent / 100))ms"; done | uniq)
# shellcheck disable=SC2206  # a list of words
varied=(--trace --vary rtt $round_trips --vary route master fanout)
run_case coloring coloring regular:10000 eve-s,eve-as --pick coin "${varied[@]}"
run_case matching matching regular:10000 eve-s,eve-as "${varied[@]}"
run_case planar-coloring planar-coloring planar:11033 eve-s,eve-as "${varied[@]}"
[ -z "$dry_run" ] || exit "$highest_exit"

# Each converged run, with the estimated costs of a sample of its cvfs.
priced_runs() {
  local result
  for result in "$out"/*/*/result.json; do
    jq -e '.verdict == "converged" and .cvfs != null and (.distorted | not)' "$result" >/dev/null || continue
    "${VLAB:-vlab}" trace "${result%/*}" --cvfs --json --sample 20 --pairs 32 |
      jq -s --slurpfile result "$result" '$result[0] + {costs: map(.cost.mean // empty)}' || return
  done
}

# The time that cvfs cost is their extra moves' share of all moves, times the run's time.
# shellcheck disable=SC2016  # these are jq's variables
table='
  def mean: if length == 0 then null else add / length end;
  def quantile($share): sort | .[(length - 1) * $share | round];
  def rounded: if type == "number" then . * 1000 | round / 1000 else . end;
  ["program", "route", "rtt", "mode", "runs", "convergence_s", "cvfs_per_1000_moves", "stale_replica_share",
   "priced", "cost_mean", "cost_p10", "cost_p50", "cost_p90", "cvf_time_s", "lock_time_s"],
  (group_by([.program, .route, (.rtt | split("/")[1] | rtrimstr("ms") | tonumber), .mode])[]
    | (map(.cvfs) | add) as $cvfs | (map(.moves) | add) as $moves | (map(.costs[])) as $costs
    | (map(.convergence_s) | mean) as $time
    | [.[0].program, .[0].route, .[0].rtt, .[0].mode, length, $time, 1000 * $cvfs / ([$moves, 1] | max),
       (if $cvfs > 0 then (map(.cvfs_stale_replica) | add) / $cvfs else null end),
       ($costs | length, mean, quantile(0.1), quantile(0.5), quantile(0.9)),
       (if $cvfs == 0 then 0 elif $costs == [] then null else $time * $cvfs * ($costs | mean) / $moves end),
       (map(.convergence_s * (.at_convergence.time_share.locks // 0)) | mean)]
    | map(rounded))
  | @csv'
set -o pipefail
priced_runs | jq -rs "$table" >"$out/cvfs.csv" || exit 1
echo "The rates and costs are in $out/cvfs.csv"
drawn=convergence,cvfs report

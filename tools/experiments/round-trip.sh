#!/usr/bin/env bash
# Each mode's benefit and consistency faults against the far round trip, on both routes.
# The paper has no such experiment. The near round trip stays as --rtt gives it, and the far one
# takes five values, up to the one that --rtt gives.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
rtt=2ms/100ms
read_options "$@"

near=${rtt%/*} farthest=${rtt#*/}
for far in $(for percent in 2 5 20 50 100; do echo $((${farthest%ms} * percent / 100)); done | uniq); do
  rtt=$near/${far}ms
  for route in master fanout; do
    plan "$route-${far}ms" coloring regular:10000 seq,eve-s,eve-as,rollback,rollback-strict,fast \
      --route $route --pick coin --audit
  done
done
run_plan

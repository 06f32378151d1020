#!/usr/bin/env bash
# Each mode's benefit and consistency faults against the far round trip, on both routes.
# The paper has no such experiment. The near round trip stays as --rtt gives it, and the far one
# takes five values, up to the one that --rtt gives.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
rtt=2ms/100ms
# Its mode `fast` does keep the servers busy.
server_flags=()
read_options "$@"

as_published=''
farthest=${rtt#*/}
round_trips=$(for percent in 2 5 20 50 100; do echo "${rtt%/*}/$((${farthest%ms} * percent / 100))ms"; done | uniq)
# shellcheck disable=SC2086  # a list of words
run_case '' coloring regular:10000 seq,eve-s,eve-as,rollback,adaptive,rollback-strict,fast --pick coin --audit \
  --vary rtt $round_trips --vary route master fanout
drawn=convergence,benefit,cvfs report

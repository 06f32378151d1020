#!/usr/bin/env bash
# Each of the paper's experiments, at a tiny size in virtual time, through to its report.
experiments=$(cd "$(dirname "$0")/../../experiments" && pwd)
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

tiny=(--size 16 --clients 3)

# draws SCRIPT RUNS TEXT...: it makes so many runs, and its benefit table has each text.
draws() {
  local name=$1 runs=$2 status=0
  shift 2
  "$experiments/$name.sh" "${tiny[@]}" --out "$name" >log 2>&1 || status=$?
  # Colouring without locks may livelock, which is a finding and no failure.
  case $status in 0 | 3) ;; *) fail "status $status from $name.sh: $(tail log)" ;; esac
  [ "$(grep -c -E ',(converged|timeout),' "$name/report/runs.csv")" -eq "$runs" ] ||
    fail "$name.sh did not finish $runs runs: $(cat "$name/report/runs.csv")"
  expect_text "$name/report/benefit.csv" "$@"
  expect_text "$name/report/index.html" 'backend sim' '<svg'
}

draws table2 24 'Problem,planar-coloring,coloring,coloring,matching,matching,matching' \
  'planar:16,social:16,regular:16,social:16,regular:16,planar:16' 'Rollback vs. SEQ'
draws table3 12 'EVE-AS, pick random, skip paper' 'EVE-S, pick least, skip paper vs. EVE-S, pick least'
draws table4 12 'Partition,random,sequential,sequential'
expect_text table4/report/index.html 'rtt 2ms/80ms'
draws table5 16 'Partition,sequential,random,sequential,random'
draws table8 16 'Partition,sequential,metis,sequential,metis'
draws figure1 17 'EVE-AS, skip paper'
expect_text figure1/report/enabled-nodes-over-time.svg 'coloring, regular:16'
expect_text figure1/report/throughput-over-time.svg 'matching, planar:16'
draws round-trip 70 'Round trip,2ms/2ms,2ms/5ms,2ms/20ms,2ms/50ms,2ms/100ms,2ms/2ms'
expect_text round-trip/report/benefit-by-round-trip.svg 'route master'
expect_text round-trip/report/cvfs-by-round-trip.svg 'route fanout'

draws rollback 42 'switch after 10'

"$experiments/cvfs.sh" "${tiny[@]}" --rtt 10ms/50ms --out cvfs >log 2>&1 || fail "cvfs.sh failed: $(tail log)"
[ "$(wc -l <cvfs/cvfs.csv)" -eq 37 ] || fail "cvfs.csv lacks a row: $(cat cvfs/cvfs.csv)"
expect_text cvfs/cvfs.csv '"cost_mean"' '"matching","fanout","10ms/50ms","eve-as",1,'

status=0
"$experiments/paper.sh" "${tiny[@]}" --out paper >log 2>&1 || status=$?
case $status in 0 | 3) ;; *) fail "status $status from paper.sh: $(tail log)" ;; esac
expect_text log 'has a result already'
expect_text paper/table2/report/published.md 'planar-uniform:16' '| 31581 |' '| -14.9% |'
expect_text paper/table3/report/published.md '20000'
expect_text paper/table8/report/published.md '| 2585 |'
expect_text paper/table7.txt 'edge cut'
expect_text paper/figure1/report/index.html '<svg'

# A second seed adds to the finished runs, and makes none of them again.
"$experiments/table8.sh" "${tiny[@]}" --out table8 --repeat 2 >log 2>&1
[ "$(grep -c 'has a result already' log)" -eq 16 ] || fail "finished runs were made again"
expect_text table8/report/benefit.md 'Means over 2 seeds'

"$experiments/table2.sh" --size paper --on tcp://127.0.0.1:1 --dry-run >plan
expect_text plan 'social:50000' 'planar:11033' '--bootstrap tcp://127.0.0.1:1'
expect_status 2 "$experiments/table2.sh" --size huge 2>log
expect_text log "--size takes paper, quick or a number, not 'huge'"
expect_no_process

# Like Ctrl-C, this signal goes to the script's whole group. At this delay a run would take hours.
start_store
set -m
"$experiments/table2.sh" --on "$VLAB_BOOTSTRAP" --size 2000 --clients 2 --out cut >log 2>&1 &
script=$!
set +m
until vlab status --json 2>/dev/null | grep -q '"stage":"running"'; do
  kill -0 "$script" || fail "the script ended by itself: $(cat log)"
done
kill -- "-$script"
expect_status 130 wait "$script"
expect_text cut/planar-coloring/seq-seed1/result.json '"verdict":"interrupted"'
expect_no_trace

#!/usr/bin/env bash
# hosts.sh with no ssh and no cluster: a sweep, its resumption, and bad input.
hosts=$(cd "$(dirname "$0")/../../experiments" && pwd)/hosts.sh
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

# Without a delay, a busy machine cannot distort a run, which a resume would then make again.
flags=(--graph regular:8:3 --pick coin --clients 2 --monitors 1 --time-limit 2m)
sweep=("$hosts" "${flags[@]}" --mode 'eve-as,rollback' --markers --repeat 2 --out sweep --json)

"${sweep[@]}" >first
for name in eve-as-seed1 rollback-seed1 eve-as-seed2 rollback-seed2; do
  expect_text "sweep/$name/result.json" '"verdict":"converged"' "\"seed\":${name#*seed}"
done
expect_text sweep/rollback-seed1/result.json '"markers":true'
expect_text sweep/report/benefit.md 'Rollback vs. EVE-AS' 'applies: monitors 1, markers' 'Means over 2 seeds'
expect_no_process

# Only the missing run is made again.
rm -r sweep/eve-as-seed2
"${sweep[@]}" >second
grep -oh '"run":"[^"]*"' first second | sort -u >ids
[ "$(wc -l <second)" -eq 4 ] || fail "not one line for each run"
[ "$(wc -l <ids)" -eq 5 ] || fail "not exactly one run was made again"

# Other settings make other runs beside them.
"${sweep[@]}" --program matching >third
expect_text sweep/report/index.html '8 runs'
expect_status 2 "$hosts" "${flags[@]}" --mode seq,sqe --out misspelt 2>log
[ ! -e misspelt ] || fail "a run began before the misspelt mode was found"
expect_status 3 "$hosts" --graph regular:60 --clients 2 --rtt 50ms --time-limit 100ms --out late
expect_text late/result.json '"verdict":"timeout"'

printf 'client one\nclinet two\n' >typo
expect_status 2 "$hosts" --hosts typo "${flags[@]}" 2>log
expect_text log 'typo, line 2'
expect_no_process

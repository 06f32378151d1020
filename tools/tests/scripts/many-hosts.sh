#!/usr/bin/env bash
# hosts.sh with a hosts file: quoting, a host that fails, and a signal. A script stands in for ssh.
hosts=$(cd "$(dirname "$0")/../../experiments" && pwd)/hosts.sh
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

# Like ssh, it passes on no variable of vlab's, and gives its last argument to a shell.
cat >bin/ssh <<'END'
#!/usr/bin/env bash
host=${*: -2:1}
echo "$host" >>visited
[ "$host" != down ] || exit 255
unset "${!VLAB_@}"
exec sh -c "${*: -1}"
END
chmod +x bin/ssh

# shellcheck disable=SC2016
export VLAB_REMOTE=$scratch/'it'\''s "$(touch injected)" `touch injected`; & \ *'
cp bin/vlab "$VLAB_REMOTE"
printf '# Saved on Windows\r\nclient a\r\nclient local\r\nmonitor me@b 127.0.0.1\r\ndetector c' >lab
printf 'client a\nclient down\n' >broken
small=(--graph regular:8:3 --clients 2 --mode rollback --rtt 250us --time-limit 2m)
start_store

"$hosts" --hosts lab "${small[@]}" --out whole
expect_text whole/result.json '"verdict":"converged"' '"machines":2' '"monitors":1'
[ "$(sort -u visited | tr '\n' ' ')" = 'a c me@b ' ] || fail "ssh went to: $(cat visited)"
[ ! -e injected ] || fail "a remote shell ran part of a file's name"
expect_no_trace

expect_status 1 "$hosts" --hosts broken "${small[@]}" --out mended 2>log
expect_text log 'on down: the ssh connection failed'
expect_text mended/result.json '"verdict":"failed"' 'on down: the ssh connection failed'
expect_no_trace
"$hosts" --hosts lab "${small[@]}" --out mended
expect_text mended/result.json '"verdict":"converged"'
expect_text mended/unfinished-1/result.json '"convergence_s":null'

# The paper's scripts take the same file.
"${hosts%/*}/table4.sh" --on "$VLAB_BOOTSTRAP" --hosts lab --size 8 --clients 2 --rtt 0ms/1ms \
  --out table -- --pick coin >log 2>&1 || fail "table4.sh: $(tail log)"
expect_text table/report/index.html '12 runs in 3 cases' 'machines 2'
expect_no_trace

# The first line of the log says that the run is loaded. At this delay it would take hours.
slow=(--graph regular:2000 --clients 2 --mode seq --rtt 100ms --run-id slow)
mkfifo log-pipe
"$hosts" --hosts lab "${slow[@]}" --out cut 2>log-pipe &
script=$!
exec 5<log-pipe
read -r _ <&5
until vlab status --run slow --json | grep -q '"stage":"running"'; do
  kill -0 "$script" || fail "the script ended by itself"
done
kill "$script"
cat <&5 >&2
expect_status 130 wait "$script"
expect_text cut/result.json '"verdict":"interrupted"'
expect_no_trace

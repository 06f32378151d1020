#!/usr/bin/env bash
# `vlab run --hosts` through a real sshd: quoting, faults, hosts that fail, and signals.
experiments=$(cd "$(dirname "$0")/../../experiments" && pwd)
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

# ssh starts an sshd of this test's own for each connection, so that no port has to be chosen.
sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || fail "sshd is not installed"
ssh-keygen -q -t ed25519 -N '' -f key

# Each login has a home of its own, and a profile that prints a terminal title without a line end.
mkdir home
cat >login <<'END'
#!/bin/sh
printf '\033]0;a title\007'
exec sh -c "$SSH_ORIGINAL_COMMAND"
END
chmod +x login
cat >sshd.config <<END
HostKey $scratch/key
AuthorizedKeysFile $scratch/key.pub
StrictModes no
PermitUserRC no
ForceCommand $scratch/login
SetEnv HOME=$scratch/home TEST_VLAB=$TEST_VLAB TEST_PIDS=$TEST_PIDS
END
cat >ssh.config <<END
Host down
  ProxyCommand false
Host *
  ProxyCommand sh -c 'echo %n >>$scratch/visited; echo \$\$ >>$scratch/sshd-of-%n; exec $sshd -i -f $scratch/sshd.config'
  IdentityFile $scratch/key
  UserKnownHostsFile $scratch/known
  StrictHostKeyChecking accept-new
  LogLevel error
END
export VLAB_SSH="ssh -F $scratch/ssh.config"

# shellcheck disable=SC2016
remote='it'\''s "$(false)" `false`; & \ *'
cp bin/vlab "home/$remote"
# shellcheck disable=SC2088
export VLAB_REMOTE="~/$remote"
# Only ssh knows these names, so the monitor has to find its own address.
printf '# Saved on Windows\r\nclient a\r\nclient local\r\nmonitor ssh://%s@b:2222\r\ndetector c' "$(id -un)" >lab
small=(--graph regular:8:3 --clients 2 --mode rollback --rtt 250us --time-limit 2m)
start_store

vlab run --hosts lab "${small[@]}" --out study --vary route master fanout \
  --fault 'at 200ms crash client 0 for 100ms' --fault 'at 1s corrupt 50%' >results
[ "$(grep -c 'answer checked' results)" -eq 2 ] || fail "not two checked answers: $(cat results)"
for result in study/*/result.json; do
  expect_text "$result" '"machines":2' '"monitors":1' '"restarted":["client 0"]' '"lost_monitors":[]'
  expect_text "${result%/*}/logs/monitor-0.log" '"event":"ready"'
done
[ "$(sort -u visited | tr '\n' ' ')" = 'a b c ' ] || fail "ssh went to: $(cat visited)"
expect_no_trace

# A host that is down, or has another release, is found before any run starts.
printf 'client a\nclient down\n' >broken
expect_status 1 vlab run --hosts broken "${small[@]}" --out refused 2>log
expect_text log 'on down: the ssh connection failed'
printf '#!/bin/sh\necho vlab 0.0.1\n' >older
chmod +x older
VLAB_REMOTE=$scratch/older expect_status 1 vlab run --hosts lab "${small[@]}" --out refused 2>log
expect_text log 'on a: it has vlab 0.0.1'
[ ! -e refused ] || fail "a run began"

# So is a host that cannot reach the servers. This one is told of a port where none listens.
cat >astray <<END
#!/bin/sh
[ "\$2" != --routes ] || set -- "\$@" --node-addr=1=127.0.0.1:1
exec $scratch/bin/vlab "\$@"
END
chmod +x astray
VLAB_REMOTE=$scratch/astray expect_status 1 vlab run --hosts lab "${small[@]}" --out refused 2>log
expect_text log 'b:2222: ' '127.0.0.1:1'
# And one at which the clients find no monitor.
cat >walled <<END
#!/bin/sh
"$scratch/bin/vlab" "\$@" | sed -u 's/"listening":\["[^"]*"/"listening":["127.0.0.1:1"/'
END
chmod +x walled
VLAB_REMOTE=$scratch/walled expect_status 1 vlab run --hosts lab "${small[@]}" --out refused 2>log
expect_text log 'a cannot reach it at 127.0.0.1:1'
[ -z "$(find . -path './refused/*' -type f -name '*.log')" ] || fail "a role began"
expect_no_trace

# More roles than may log in at once all start, and a monitor binds the address that it is given.
printf 'client a\nmonitor b 127.0.0.2\n' >bound
vlab run --hosts bound --graph regular:8:3 --clients 4 --machines 4 --mode rollback --rtt 250us \
  --time-limit 2m --out many >results
expect_text many/logs/monitor-0.log '"listen":"127.0.0.2:'
expect_no_trace

# The paper's scripts take the same file.
"$experiments/table4.sh" --on "$VLAB_BOOTSTRAP" --hosts lab --size 8 --clients 2 --rtt 0ms/1ms \
  --out table -- --pick coin >log 2>&1 || fail "table4.sh: $(tail log)"
expect_text table/report/index.html '12 runs in 3 cases'
expect_no_trace

# start_slow_run FOLDER: returns once its clock runs. At this delay it would take hours.
start_slow_run() {
  rm -f sshd-of-*
  "$experiments/hosts.sh" --hosts lab --graph regular:2000 --clients 2 --mode seq --rtt 100ms --out "$1" 2>log &
  owner=$!
  until vlab status --json 2>/dev/null | grep -q '"stage":"running"'; do
    kill -0 "$owner" || fail "the run ended by itself: $(cat log)"
  done
}

await_roles() {
  local deadline=$((SECONDS + 60))
  while [ -n "$(survivors)" ] && [ "$SECONDS" -lt "$deadline" ]; do :; done
}

# Each connection to host a breaks.
start_slow_run lost
while read -r pid; do
  kill "$pid" 2>/dev/null || :
done <sshd-of-a
expect_status 1 wait "$owner"
expect_text lost/result.json '"verdict":"failed"' 'on a: the ssh connection failed'
await_roles
expect_no_trace

start_slow_run lost
kill "$owner"
expect_status 130 wait "$owner"
expect_text lost/result.json '"verdict":"interrupted"'
expect_text lost/unfinished-1/result.json '"verdict":"failed"'
expect_no_trace

start_slow_run killed
kill -KILL "$owner"
await_roles
expect_no_process
[[ $(vlab status --json) =~ \"run\":\"([^\"]+) ]] || fail "vlab status does not list the killed run"
vlab clean --run "${BASH_REMATCH[1]}"
expect_no_trace

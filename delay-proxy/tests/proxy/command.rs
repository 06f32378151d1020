//! The program, as a script uses it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use voldemort_proto::env::Env;
use voldemort_proto::standin::StandIn;
use voldemort_proto::{Client, ClientConfig};

use crate::support::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_delay-proxy");

fn command(line: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.env_clear().args(line.split(' ').filter(|word| !word.is_empty()));
    command
}

struct Running {
    child: Child,
    out: BufReader<ChildStdout>,
    ready: Value,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let out = BufReader::new(child.stdout.take().unwrap());
        let mut running = Self { child, out, ready: Value::Null };
        running.ready = running.line();
        assert_eq!(running.ready["event"], "ready");
        running
    }

    fn line(&mut self) -> Value {
        let mut line = String::new();
        self.out.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn address(&self, name: &str) -> &str {
        self.ready[name].as_str().unwrap()
    }

    fn ctl(&self, line: &str) -> Output {
        command(&format!("ctl {line} --control {}", self.address("control"))).output().unwrap()
    }

    fn link(&self) -> Value {
        serde_json::from_slice::<Value>(&self.ctl("stats --node 0").stdout).unwrap()["links"][0]
            .take()
    }

    fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    fn wait_for_log(&mut self, text: &str) {
        let mut lines = BufReader::new(self.child.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(text)));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
fn assert_fails(output: &Output, code: i32, why: &str) {
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(code) && log.contains(why), "{}: {log}", output.status);
    assert!(output.stdout.is_empty());
}

#[test]
fn sigterm_drains_and_reports() {
    let server = Server::start();
    let mut forward = command(&format!("--forward 0={} --rtt 200ms", server.address()));
    let mut proxy =
        Running::start(forward.env("VLAB_BOOTSTRAP", format!("tcp://{}", server.address())));
    proxy.wait_for_log("one-way delay 100ms up");
    let client = dial(proxy.address("listen"));
    let upstream = server.accept();
    send(&client, b"under way");
    proxy.terminate();
    assert_eq!(receive_all(&upstream), b"under way");
    drop(upstream);
    let last = proxy.line();
    assert_eq!((&last["event"], &last["links"][0]["up"]["bytes"]), (&"stats".into(), &9.into()));
    assert_eq!(proxy.child.wait().unwrap().code(), Some(130));
}

#[test]
#[cfg(target_os = "linux")]
fn a_proxy_that_was_kept_from_running_says_so() {
    let server = Server::start();
    let mut proxy =
        Running::start(&mut command(&format!("--forward 0={} --rtt 2ms", server.address())));
    let client = dial(proxy.address("listen"));
    let upstream = server.accept();
    pass(&client, &upstream, b"warm");
    let pid = Pid::from_child(&proxy.child);
    kill_process(pid, Signal::STOP).unwrap();
    rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::UNTRACED).unwrap();
    // These bytes wait in the kernel, where only their arrival stamp shows it.
    send(&client, b"late");
    std::thread::sleep(ms(100));
    kill_process(pid, Signal::CONT).unwrap();
    receive(&upstream, 4);
    drop((client, upstream));
    proxy.terminate();
    let last = proxy.line();
    assert!(last["links"][0]["up"]["late_ms"]["max"].as_f64().unwrap() >= 90.0, "{last}");
    assert_eq!(last["kept_up"], false);
    proxy.wait_for_log("could not keep up");
}

#[test]
fn ctl_changes_a_running_proxy() {
    let server = Server::start();
    let line = format!("--forward 0={} --control 127.0.0.1:0", server.address());
    let proxy = Running::start(&mut command(&line));
    let client = dial(proxy.address("listen"));
    let upstream = server.accept();
    assert!(proxy.ctl("set --node 0 --rtt 80ms --down 1ms").status.success());
    assert!(pass(&client, &upstream, b"slower") >= ms(40));
    assert_eq!(proxy.link()["down"]["delay"], "1ms");
    assert!(proxy.ctl("cut").status.success());
    assert_reset(&client);
    assert!(proxy.ctl("heal").status.success());
    pass(&dial(proxy.address("listen")), &server.accept(), b"healed");
    assert!(proxy.ctl("stall --for 10ms").status.success());
    eventually(|| (proxy.link()["fault"] == "none").then_some(()));

    assert_fails(&proxy.ctl("cut --node 4"), 2, "no link `4`");
    assert_fails(&proxy.ctl("stats --node 4"), 2, "no link `4`");
    assert_fails(&proxy.ctl("set"), 2, "nothing to change");
    assert_fails(&proxy.ctl("stats --rtt 1ms"), 2, "use `set`");
}

#[test]
fn the_api_refuses_what_it_should() {
    let server = Server::start();
    let line = format!("--forward 0={} --control 127.0.0.1:0", server.address());
    let proxy = Running::start(&mut command(&line));
    let json = "Content-Type: application/json";
    for (headers, body, expected) in [
        (json, r#"{"node":0,"rtt":"2ms"}"#, " 200 "),
        (json, r#"{"rrt":"2ms"}"#, "unknown field `rrt`"),
        (json, r#"{"rtt":"-2ms"}"#, "`-2ms` is negative"),
        (json, r#"{"rtt":"file:rtts.txt"}"#, "cannot be named here"),
        (json, r#"{"rtt":"normal:1ms:1ms"}"#, "lognormal:1ms:1ms"),
        (json, "{", " 400 "),
        ("Content-Length: 99999999999", "", " 413 "),
        (
            "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\nContent-Type: application/json",
            "7\r\n{\"rtt\":\r\n6\r\n\"2ms\"}\r\n0\r\n\r\n",
            "100 Continue\r\n\r\nHTTP/1.1 200 ",
        ),
        ("Content-Type: text/plain", r#"{"fault":"cut"}"#, " 415 "),
        ("Host: example.com\r\nContent-Type: application/json", r#"{"fault":"cut"}"#, " 403 "),
    ] {
        let socket = dial(proxy.address("control"));
        let head = format!("POST /change HTTP/1.0\r\n{headers}\r\nContent-Length: {}", body.len());
        send(&socket, format!("{head}\r\n\r\n{body}").as_bytes());
        let reply = String::from_utf8(receive_all(&socket)).unwrap();
        assert!(reply.contains(expected), "{reply}");
    }
    let link = proxy.link();
    assert_eq!((&link["fault"], &link["up"]["delay"]), (&"none".into(), &"1ms".into()));
}

#[test]
fn a_file_sets_links_and_flags_override_it() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start();
    let file = folder.path().join("links.toml");
    std::fs::write(folder.path().join("rtts.txt"), "4\n").unwrap();
    let text = "rtt = '10ms'\ntimetable = ['0s stall node 0']\n[node.1]\nrtt = 'file:rtts.txt'\n";
    std::fs::write(&file, text).unwrap();
    let forwards = format!("--forward 0={} ", server.address()).repeat(2);
    let line = format!("{forwards} --rtt 20ms --node-down 0=3ms --control 127.0.0.1:0 --config");
    let proxy = Running::start(command(&line).arg(&file));
    let links = &proxy.ready["links"];
    let delays = [&links[0]["one_way_up"], &links[0]["one_way_down"], &links[1]["one_way_up"]];
    assert_eq!(delays, ["10ms", "3ms", "half of file:rtts.txt"]);
    assert_eq!(proxy.link()["fault"], "stall");

    for (text, why) in [
        ("rrt = '1ms'", "unknown field `rrt`"),
        ("[node.0]\njitter = '1ms'", "unknown field `jitter`"),
        ("\n[node.0]\nup = '-1ms'", "line 3: up: `-1ms` is negative"),
        ("timetable = ['1s cut node 5']", "no link `5`"),
    ] {
        std::fs::write(&file, text).unwrap();
        assert_fails(&command(&line).arg(&file).output().unwrap(), 2, why);
    }
}

#[test]
fn bad_arguments_are_named() {
    let server = Server::start();
    let taken = server.address();
    for (line, code, why) in [
        (String::new(), 2, "nothing to relay".to_owned()),
        (format!("--forward 0={taken} --rtt -5ms"), 2, "`-5ms` is negative".into()),
        (format!("--forward 0={taken} --node-rtt 3=1ms"), 2, "no link `3`".into()),
        (format!("--forward 0={taken} --fault reset"), 2, "needs a moment".into()),
        (format!("--forward 0={taken} --bootstrap tcp://{taken}"), 2, "not both".into()),
        (format!("--forward 0={taken} --control 0.0.0.0:0"), 2, "only on loopback".into()),
        (format!("--forward {taken}={taken}"), 1, format!("cannot listen on {taken}")),
        (format!("--bootstrap tcp://{taken} --listen 0.0.0.0:0"), 2, "--advertise".into()),
        (format!("--bootstrap tcp://{taken} --node-addr zero"), 2, "ID=HOST[:PORT]".into()),
        (format!("--bootstrap tcp://{taken} --timeout 50ms"), 1, taken.to_string()),
    ] {
        assert_fails(&command(&line).output().unwrap(), code, &why);
    }
}

#[test]
fn running_out_of_descriptors_only_makes_clients_wait() {
    for limit in [24, 25] {
        let server = Server::start();
        let script = format!("ulimit -n {limit} && exec \"$0\" --forward 0={}", server.address());
        let mut proxy = Running::start(Command::new("sh").args(["-c", &script, PROGRAM]));
        let clients: Vec<_> = (0..30).map(|_| dial(proxy.address("listen"))).collect();
        proxy.wait_for_log("new connections must wait");
        for mut client in clients {
            let upstream = server.accept();
            pass(&client, &upstream, b"my turn");
            drop(upstream);
            assert_eq!(client.read(&mut [0]).unwrap(), 0);
        }
    }
}

#[tokio::test]
async fn bootstrap_finds_the_nodes() {
    let standin = StandIn::start(&Env::real(), 3).await.unwrap();
    let line = format!(
        "--bootstrap tcp://{} --listen 127.0.0.1:0 --node-rtt 1=20ms",
        standin.bootstrap()[2]
    );
    let start = tokio::task::spawn_blocking(move || Running::start(&mut command(&line)));
    let mut proxy = start.await.unwrap();
    let config: ClientConfig = proxy.address("bootstrap").parse().unwrap();
    let client = Client::connect(config).await.unwrap();
    assert!(client.ping(1).await.unwrap() >= ms(20));
    proxy.terminate();
    let last = tokio::task::spawn_blocking(move || proxy.line()).await.unwrap();
    assert_eq!(last["links"][1]["up"]["asked_ms"]["mean"], 10.0, "{last}");
}

//! Starting each proxy, afresh for every turn.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Result;
use crate::echo::echo_server;

pub enum Subject {
    Ours {
        timer: String,
    },
    ToxiproxyBinary(PathBuf),
    ToxiproxyApi(SocketAddr),
    /// No proxy: an echo server that waits out the whole round trip itself.
    Floor,
}

pub struct Running {
    pub address: SocketAddr,
    process: Option<Process>,
    /// The Toxiproxy to take our entry out of.
    api: Option<SocketAddr>,
}

struct Process(Child);

impl Subject {
    pub fn name(&self) -> Result<String> {
        if let Self::Floor = self {
            return Ok("no proxy".into());
        }
        let Some((api, _process)) = self.toxiproxy()? else { return Ok("delay-proxy".into()) };
        let version = http(api, "GET /version", &Value::Null)?;
        Ok(format!("Toxiproxy {}", version["version"].as_str().unwrap_or("?")))
    }

    pub fn start(&self, upstream: SocketAddr, one_way_millis: u32) -> Result<Running> {
        if let Self::Ours { timer } = self {
            return start_ours(upstream, one_way_millis, timer);
        }
        if let Self::Floor = self {
            let round_trip = Duration::from_millis(2 * u64::from(one_way_millis));
            let address = if round_trip.is_zero() { upstream } else { echo_server(round_trip)? };
            return Ok(Running { address, process: None, api: None });
        }
        let (api, process) = self.toxiproxy()?.ok_or("no Toxiproxy")?;
        let entry = json!({ "name": entry_name(), "listen": "127.0.0.1:0", "upstream": upstream });
        let address = serde_json::from_value(http(api, "POST /proxies", &entry)?["listen"].take())?;
        let running = Running { address, process, api: Some(api) };
        for stream in ["upstream", "downstream"].into_iter().filter(|_| one_way_millis > 0) {
            let toxic = json!({ "type": "latency", "stream": stream, "attributes": { "latency": one_way_millis } });
            http(api, &format!("POST /proxies/{}/toxics", entry_name()), &toxic)?;
        }
        Ok(running)
    }

    fn toxiproxy(&self) -> Result<Option<(SocketAddr, Option<Process>)>> {
        let binary = match self {
            Self::Ours { .. } | Self::Floor => return Ok(None),
            Self::ToxiproxyApi(api) => return Ok(Some((*api, None))),
            Self::ToxiproxyBinary(binary) => binary,
        };
        let api = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = Command::new(binary);
        command.args(["-host", "127.0.0.1", "-port", &api.port().to_string()]);
        command.env("LOG_LEVEL", "error").stdout(Stdio::null());
        let process = Process(command.spawn().map_err(|e| format!("{}: {e}", binary.display()))?);
        for _ in 0..500 {
            if TcpStream::connect(api).is_ok() {
                return Ok(Some((api, Some(process))));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Err("Toxiproxy did not start listening".into())
    }
}

fn start_ours(upstream: SocketAddr, one_way_millis: u32, timer: &str) -> Result<Running> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_delay-proxy"));
    command.args(["--forward", &format!("127.0.0.1:0={upstream}"), "--timer", timer]);
    command.args(["--rtt", &format!("{}ms", 2 * one_way_millis)]);
    let mut process = Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
    let mut line = String::new();
    BufReader::new(process.0.stdout.as_mut().ok_or("no output")?).read_line(&mut line)?;
    let address = serde_json::from_value(serde_json::from_str::<Value>(&line)?["listen"].take())?;
    Ok(Running { address, process: Some(process), api: None })
}

fn entry_name() -> String {
    format!("compare-{}", std::process::id())
}

fn http(api: SocketAddr, request: &str, body: &Value) -> Result<Value> {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let mut socket = TcpStream::connect(api)?;
    socket.set_read_timeout(Some(Duration::from_secs(10)))?;
    socket.write_all(
        format!("{request} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
    )?;
    let mut reply = String::new();
    socket.read_to_string(&mut reply)?;
    match reply.split_once("\r\n\r\n") {
        Some((head, body)) if head.get(9..10) == Some("2") => {
            Ok(serde_json::from_str(body).unwrap_or_default())
        }
        _ => Err(format!("Toxiproxy refused {request}: {reply}").into()),
    }
}

/// These read Linux's /proc, and give `None` elsewhere.
impl Running {
    pub fn resident_mib(&self) -> Option<f64> {
        let status = fs::read_to_string(self.proc_folder()?.join("status")).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(first_number(line)? / 1024.0)
    }

    pub fn cpu_millis(&self) -> Option<f64> {
        let threads = fs::read_dir(self.proc_folder()?.join("task")).ok()?.flatten();
        let nanos = threads
            .map(|thread| first_number(&fs::read_to_string(thread.path().join("schedstat")).ok()?));
        Some(nanos.sum::<Option<f64>>()? / 1e6)
    }

    fn proc_folder(&self) -> Option<PathBuf> {
        Some(format!("/proc/{}", self.process.as_ref()?.0.id()).into())
    }
}

fn first_number(text: &str) -> Option<f64> {
    text.split_whitespace().next()?.parse().ok()
}

impl Drop for Running {
    fn drop(&mut self) {
        if let (Some(api), None) = (self.api, &self.process) {
            let _ = http(api, &format!("DELETE /proxies/{}", entry_name()), &Value::Null);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

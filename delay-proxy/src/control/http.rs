//! As much of HTTP as the control API needs: one request a connection, with a JSON reply.

use httparse::Status;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const LARGEST_HEAD: usize = 16 << 10;
const MOST_HEADERS: usize = 64;
/// Room for the samples of the largest delay file.
const LARGEST_BODY: u64 = 32 << 20;

pub(super) const BAD_REQUEST: &str = "400 Bad Request";

/// A status line, and the reason to give.
pub(super) struct Refusal(pub &'static str, pub String);

impl Refusal {
    pub fn bad_request(why: impl ToString) -> Self {
        Self(BAD_REQUEST, why.to_string())
    }
}

pub(super) struct Request {
    pub method: String,
    /// Without its query.
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// The header's value, in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

pub(super) struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn new(socket: TcpStream) -> Self {
        Self(BufReader::new(socket))
    }

    pub async fn read_request(&mut self) -> Result<Request, Refusal> {
        let mut head = Vec::new();
        let mut request = loop {
            self.read_line(&mut head).await?;
            if let Some(request) = parse_head(&head)? {
                break request;
            }
        };
        if request.header("expect") == Some("100-continue") {
            let go_on = self.0.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await;
            go_on.map_err(Refusal::bad_request)?;
        }
        if request.header("transfer-encoding") == Some("chunked") {
            self.read_chunks(&mut request.body).await?;
        } else if let Some(length) = request.header("content-length") {
            let length = length.parse().map_err(|_| Refusal::bad_request("bad Content-Length"))?;
            self.read_body(length, &mut request.body).await?;
        }
        Ok(request)
    }

    async fn read_line(&mut self, into: &mut Vec<u8>) -> Result<(), Refusal> {
        let mut limited = (&mut self.0).take((LARGEST_HEAD - into.len()) as u64);
        match limited.read_until(b'\n', into).await.map_err(Refusal::bad_request)? {
            0 => Err(Refusal::bad_request("the request is cut short, or its head is too long")),
            _ => Ok(()),
        }
    }

    async fn read_body(&mut self, length: u64, body: &mut Vec<u8>) -> Result<(), Refusal> {
        if length > LARGEST_BODY - body.len() as u64 {
            let why = format!("the body is larger than {} MiB", LARGEST_BODY >> 20);
            return Err(Refusal("413 Content Too Large", why));
        }
        let read = (&mut self.0).take(length).read_to_end(body).await;
        if (read.map_err(Refusal::bad_request)? as u64) < length {
            return Err(Refusal::bad_request("the body is cut short"));
        }
        Ok(())
    }

    async fn read_chunks(&mut self, body: &mut Vec<u8>) -> Result<(), Refusal> {
        loop {
            let mut line = Vec::new();
            self.read_line(&mut line).await?;
            let Ok(Status::Complete((_, length))) = httparse::parse_chunk_size(&line) else {
                return Err(Refusal::bad_request("a chunk has no size"));
            };
            self.read_body(length, body).await?;
            // A line break ends each chunk.
            self.read_line(&mut line).await?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    pub async fn reply(mut self, answer: Result<Value, Refusal>) {
        let (status, body) = match answer {
            Ok(value) => ("200 OK", value.to_string()),
            Err(Refusal(status, why)) => (status, json!({ "error": why }).to_string()),
        };
        let reply = format!(
            "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
             Connection: close\r\n\r\n{body}",
            body.len()
        );
        // These fail only if the client has gone.
        let _ = self.0.write_all(reply.as_bytes()).await;
        let _ = self.0.shutdown().await;
        // Closing over unread bytes would reset the connection, and lose the reply.
        let _ = tokio::io::copy_buf(&mut self.0, &mut tokio::io::sink()).await;
    }
}

/// `None` until `head` is whole.
fn parse_head(head: &[u8]) -> Result<Option<Request>, Refusal> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut parsed = httparse::Request::new(&mut headers);
    if parsed.parse(head).map_err(Refusal::bad_request)?.is_partial() {
        return Ok(None);
    }
    let headers = parsed.headers.iter().map(|header| {
        (header.name.to_owned(), String::from_utf8_lossy(header.value).to_lowercase())
    });
    Ok(Some(Request {
        method: parsed.method.unwrap_or_default().to_owned(),
        path: parsed.path.unwrap_or_default().split('?').take(1).collect(),
        headers: headers.collect(),
        body: Vec::new(),
    }))
}

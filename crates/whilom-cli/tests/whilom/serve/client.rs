//! A server that a test starts on loopback, and requests to it that are written out by hand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::{Folder, Json, WHILOM};

pub struct Server {
    pub process: Child,
    /// Such as `127.0.0.1:4711`.
    pub host: String,
    pub token: String,
}

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Server {
    /// Serves the folder's store `db`.
    pub fn start(folder: &Folder, options: &str) -> Self {
        let mut command = Command::new(WHILOM);
        command.arg("serve").arg(folder.path("db")).args(options.split_whitespace());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { process, host: host.into(), token: token.into() }
    }

    /// The headers of a client that is let in.
    pub fn headers(&self) -> String {
        format!("Host: {}\r\nAuthorization: Bearer {}\r\n", self.host, self.token)
    }

    /// Sends a request that starts with `line`, such as `GET /`, and leaves its response to be read.
    pub fn open(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let has_length = headers.contains("Content-Length") || headers.contains("Transfer-Encoding");
        let length = if has_length { String::new() } else { format!("Content-Length: {}\r\n", body.len()) };
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let request = format!("{line} HTTP/1.1\r\n{headers}{length}Connection: close\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    pub fn send(&self, line: &str, headers: &str, body: &str) -> Response {
        Response::read(&self.open(line, headers, body))
    }

    pub fn begin(&self, verb: &str, arguments: &Json) -> TcpStream {
        self.open(&format!("POST /api/{verb}"), &self.headers(), &arguments.to_string())
    }

    #[track_caller]
    pub fn call(&self, status: u16, verb: &str, arguments: Json) -> Json {
        let response = Response::read(&self.begin(verb, &arguments));
        assert_eq!(response.status, status, "{}", response.body);
        response.json()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Response {
    pub fn read(mut stream: &TcpStream) -> Self {
        let mut bytes = Vec::new();
        // A server that refuses a body may reset the connection after its response.
        stream.read_to_end(&mut bytes).ok();
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.body).unwrap()
    }
}

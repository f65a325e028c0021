//! Just enough of an HTTP server for the stand-ins: loopback only, one request per connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

pub struct Request {
    pub path: String,
    pub body: Vec<u8>,
}

pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    /// Further headers, each as a line such as `retry-after: 5`.
    pub headers: Vec<String>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn json(status: u16, body: &serde_json::Value) -> Self {
        Self {
            status,
            content_type: "application/json",
            headers: Vec::new(),
            body: body.to_string().into(),
        }
    }
}

/// Stops listening when dropped.
pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// Where `handle` gives no response, the connection is dropped.
    pub fn start(handle: impl Fn(Request) -> Option<Response> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            stopped: Arc::default(),
        };
        let (stopped, handle) = (server.stopped.clone(), Arc::new(handle));
        thread::spawn(move || {
            for mut stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !stopped.load(Ordering::Relaxed))
            {
                let handle = handle.clone();
                thread::spawn(move || -> io::Result<()> {
                    let Some(Response {
                        status,
                        content_type,
                        headers,
                        body,
                    }) = handle(read(&stream)?)
                    else {
                        return Ok(());
                    };
                    let length = body.len();
                    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
                    let head = format!(
                        "HTTP/1.1 {status} -\r\n{headers}content-type: {content_type}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n"
                    );
                    stream.write_all(&[head.as_bytes(), &body].concat())
                });
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        _ = TcpStream::connect(self.address);
    }
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut input = BufReader::new(stream);
    let head: Vec<String> = input
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let path = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .ok_or(io::ErrorKind::InvalidData)?
        .to_owned();
    let header = |name: &str| {
        head.iter().find_map(|line| {
            line.to_lowercase()
                .strip_prefix(name)
                .map(|value| value.trim().to_owned())
        })
    };
    let mut body = vec![
        0;
        header("content-length:")
            .and_then(|length| length.parse().ok())
            .unwrap_or(0)
    ];
    input.read_exact(&mut body)?;
    let mut is_chunked = header("transfer-encoding:").is_some();
    while is_chunked {
        let mut size = String::new();
        input.read_line(&mut size)?;
        let mut chunk = vec![0; usize::from_str_radix(size.trim(), 16).map_err(io::Error::other)? + 2];
        input.read_exact(&mut chunk)?;
        body.extend(&chunk[..chunk.len() - 2]);
        is_chunked = chunk.len() > 2;
    }
    Ok(Request { path, body })
}

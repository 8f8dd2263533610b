//! [`Mock`]: an HTTP server on loopback that follows a script, down to cut connections.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use evalstand_llm::{Client, Env, Error, Options, Purpose, Reply, Request};
use parking_lot::Mutex;
use serde_json::Value;

pub const KEY: &str = "sk-proj-Zq81mVx4TtL0b7KdR2yw9Hc3";

#[derive(Clone, Default)]
pub struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
    delay: Duration,
    end: End,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum End {
    #[default]
    Orderly,
    /// Hangs up without a word.
    BeforeHead,
    /// Hangs up after the body's bytes, without the chunk that ends it.
    Cut,
    /// Falls silent after the body's bytes.
    Hang,
}

pub fn ok(body: impl ToString) -> Response {
    status(200, body)
}

pub fn status(status: u16, body: impl ToString) -> Response {
    Response { status, body: body.to_string(), ..Response::default() }
}

impl Response {
    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn after_ms(self, delay: u64) -> Self {
        Self { delay: Duration::from_millis(delay), ..self }
    }

    pub fn end(self, end: End) -> Self {
        Self { end, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Value,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }
}

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// Gives the responses in order, and the last one from then on.
    pub fn new(script: impl Into<Vec<Response>>) -> Self {
        let (script, seen) = (Arc::new(script.into()), Arc::<Mutex<Vec<Seen>>>::default());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: seen.clone() };
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let (script, seen) = (script.clone(), seen.clone());
                std::thread::spawn(move || serve(connection, &script, &seen));
            }
        });
        mock
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    pub fn count(&self) -> usize {
        self.seen.lock().len()
    }

    /// An environment in which every provider is this mock, and only `variables` are set besides.
    pub fn env(&self, variables: &[(&str, &str)]) -> Env {
        let bases = evalstand_llm::base_url_variables().map(|name| (name, self.url.as_str()));
        Env::fixed(bases.chain(variables.iter().copied()))
    }

    /// Options with every key set, and quick retries.
    pub fn options(&self) -> Options {
        let keys: Vec<_> = evalstand_llm::key_variables().map(|name| (name, KEY)).collect();
        Options {
            env: self.env(&keys),
            max_retries: 2,
            retry_delay: Duration::from_millis(1),
            ..Options::default()
        }
    }

    pub fn client(&self) -> Client {
        Client::new(self.options())
    }
}

fn serve(mut connection: TcpStream, script: &[Response], seen: &Mutex<Vec<Seen>>) -> Option<()> {
    connection.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(connection.try_clone().ok()?);
    loop {
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let target = lines.next()?.split(' ').nth(1)?.to_owned();
        let split =
            |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers = lines.filter_map(split).collect();
        let mut request = Seen { target, headers, body: Value::Null };
        let mut body = vec![0; request.header("content-length")?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        request.body = serde_json::from_slice(&body).ok()?;
        let response = {
            let mut seen = seen.lock();
            seen.push(request);
            &script[seen.len().min(script.len()) - 1]
        };

        std::thread::sleep(response.delay);
        if response.end == End::BeforeHead {
            return None;
        }
        let headers: String =
            response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut text =
            format!("HTTP/1.1 {} Mock\r\n{headers}transfer-encoding: chunked\r\n\r\n", response.status);
        text.extend(
            response.body.split_inclusive("\n\n").map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len())),
        );
        connection.write_all(text.as_bytes()).ok()?;
        match response.end {
            End::Orderly => connection.write_all(b"0\r\n\r\n").ok()?,
            End::Hang => return reader.read_exact(&mut [0]).ok(),
            _ => {
                // Lets the client read what was sent before it meets the end.
                std::thread::sleep(Duration::from_millis(30));
                return None;
            }
        }
    }
}

pub fn hello(model: &str) -> Request {
    Request::new(model).user("Hello")
}

pub async fn call(client: &Client, request: &Request) -> Result<Reply, Error> {
    client.call(request, &Purpose::default()).await
}

/// The text that was handed out piece by piece, and how the stream ended.
pub async fn stream(client: &Client, request: &Request) -> (String, Result<Reply, Error>) {
    let mut stream = client.stream(request, &Purpose::default()).await.unwrap();
    let mut text = String::new();
    while let Ok(Some(piece)) = stream.next_text().await {
        text.push_str(&piece);
    }
    (text, stream.finish().await)
}

#[track_caller]
pub fn assert_near(actual: Option<f64>, expected: f64) {
    assert!(actual.is_some_and(|actual| (actual - expected).abs() < 1e-12), "{actual:?} is not {expected}");
}

#[track_caller]
pub fn assert_says(message: impl ToString, words: &[&str]) {
    let message = message.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
}

/// Asserts that `held` is still waiting after twenty calls to another server have come and gone.
pub async fn assert_held(held: impl Future) {
    let other = Mock::new([ok(crate::bodies::says("Hi"))]);
    let (client, request) = (other.client(), hello("ollama/small"));
    tokio::select! {
        _ = held => panic!("the call was not held back"),
        () = async { for _ in 0..20 { call(&client, &request).await.unwrap(); } } => {}
    }
}

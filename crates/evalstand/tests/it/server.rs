//! A model server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

/// The base URL of a server that gives every request the same answer.
pub fn answering(status: u16, body: &serde_json::Value) -> String {
    let body = body.to_string();
    answering_by(status, move |_| body.clone())
}

/// The base URL of a server whose answer is what `answer` makes of the request's body.
pub fn answering_by(status: u16, answer: impl Fn(serde_json::Value) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
            let head: Vec<String> =
                (&mut stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut request = vec![0; length.unwrap()];
            stream.read_exact(&mut request).unwrap();
            let body = answer(serde_json::from_slice(&request).unwrap());
            let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}", body.len());
            write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        }
    });
    url
}

//! The commands that run inside an agent's sandbox. They reach its endpoint, and never the kernel's socket.

pub(crate) mod gate;
pub(crate) mod hook;
pub(crate) mod tool;
pub(crate) mod tunnel;

use std::{
    fs,
    io::{Read, Write},
    net::{Ipv4Addr, TcpStream},
    path::Path,
};

use agent_host::agent::ENDPOINT_FILE;
use wire::plan::{ENDPOINT_PORT, FILES};

use crate::Result;

/// The agent's token. It comes from a file, since some CLIs keep variables from their hooks and commands.
fn token() -> Result<String> {
    let file = fs::read_to_string(Path::new(FILES).join(ENDPOINT_FILE)).unwrap_or_default();
    let token = file.lines().nth(1).map(String::from);
    Ok(token.ok_or("this works only inside an agent's sandbox; from outside, use `quiver call`")?)
}

/// Posts JSON to the endpoint, and returns the body of the response.
fn post(path: &str, body: &str) -> Result<String> {
    let (token, length) = (token()?, body.len());
    let unreachable = |error| format!("cannot reach the agent's endpoint: {error}");
    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, ENDPOINT_PORT)).map_err(unreachable)?;
    // In HTTP/1.0 a body is never chunked, and ends with the connection.
    let request = format!(
        "POST {path} HTTP/1.0\r\nhost: 127.0.0.1\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
    );
    socket.write_all(request.as_bytes()).map_err(unreachable)?;
    let mut response = String::new();
    socket.read_to_string(&mut response).map_err(unreachable)?;
    Ok(response.split_once("\r\n\r\n").ok_or("the agent's endpoint gave no answer")?.1.into())
}

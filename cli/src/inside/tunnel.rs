//! ssh's `ProxyCommand` in a sandbox: standard input and output, joined to a host through the card's proxy.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpStream},
    os::fd::AsFd,
};

use wire::{plan::PROXY_PORT, site::Host};

use crate::Result;

pub(crate) fn run(host: &Host, port: u16) -> Result<()> {
    let mut proxy = TcpStream::connect((Ipv4Addr::LOCALHOST, PROXY_PORT)).map_err(|error| {
        format!("cannot reach the card's proxy: {error}; this works only inside a sandbox")
    })?;
    proxy.set_nodelay(true)?;
    proxy.write_all(format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n\r\n").as_bytes())?;
    let mut answer = BufReader::new(proxy.try_clone()?);
    let head: Vec<_> =
        answer.by_ref().lines().map_while(io::Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut status = head.first().ok_or("the card's proxy gave no answer")?.splitn(3, ' ').skip(1);
    if status.next() != Some("200") {
        return Err(status
            .next()
            .unwrap_or("the card's proxy refused")
            .trim_start_matches("Quiver: ")
            .into());
    }
    std::thread::spawn(move || {
        let _ = pump(io::stdin(), &proxy);
        proxy.shutdown(Shutdown::Write)
    });
    // Not `stdout()` itself, which holds back what ends in no newline.
    Ok(pump(answer, File::from(io::stdout().as_fd().try_clone_to_owned()?))?)
}

/// Not `io::copy`, whose `splice` keeps a pipe locked while it waits for the socket.
pub(crate) fn pump(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length])?;
    }
    Ok(())
}

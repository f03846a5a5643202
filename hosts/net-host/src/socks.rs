//! SOCKS5 (RFC 1928 and 1929): serving it to the card, and speaking it to the user's proxy.

use std::{io, net::IpAddr};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use wire::site::Host;

use crate::{
    dial::{Caller, Target, Traffic},
    gate::Trouble,
    headers::HEAD_TIME,
    relay::relay,
    upstream::{BAD_LOGIN, Login},
};

pub(crate) const VERSION: u8 = 5;
const CONNECT: u8 = 1;

const NO_LOGIN: u8 = 0;
const PASSWORD: u8 = 2;
const NO_METHOD: u8 = 0xff;

const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

const GRANTED: u8 = 0;
const NOT_ALLOWED: u8 = 2;
const UNREACHABLE: u8 = 4;
const NO_SUCH_COMMAND: u8 = 7;
const BAD_ADDRESS: u8 = 8;

pub(crate) async fn serve(client: &mut TcpStream, caller: &Caller) -> io::Result<()> {
    let target = match timeout(HEAD_TIME, read_request(client)).await?? {
        Ok(target) => target,
        Err(refusal) => return client.write_all(&refusal).await,
    };
    if let Some(signed) = caller.signed(&target) {
        client.write_all(&reply(GRANTED)).await?;
        return signed.serve(client, bytes::Bytes::new(), caller).await;
    }
    match caller.dial(&target, Traffic::Opaque, "SOCKS5").await {
        Ok(outward) => {
            client.write_all(&reply(GRANTED)).await?;
            relay(client, &outward).await
        }
        Err(Trouble::Refused(_)) => client.write_all(&reply(NOT_ALLOWED)).await,
        Err(Trouble::Failed(_)) => client.write_all(&reply(UNREACHABLE)).await,
    }
}

fn reply(code: u8) -> Vec<u8> {
    vec![VERSION, code, 0, IPV4, 0, 0, 0, 0, 0, 0]
}

/// Where the client wants to go, or the bytes that turn it away.
pub(crate) async fn read_request(
    client: &mut (impl AsyncRead + AsyncWrite + Unpin),
) -> io::Result<Result<Target, Vec<u8>>> {
    client.read_u8().await?;
    if !read_counted(client).await?.contains(&NO_LOGIN) {
        return Ok(Err(vec![VERSION, NO_METHOD]));
    }
    client.write_all(&[VERSION, NO_LOGIN]).await?;
    let [version, command, _] = read_array(client).await?;
    Ok(match read_target(client).await? {
        _ if [version, command] != [VERSION, CONNECT] => Err(reply(NO_SUCH_COMMAND)),
        Some(target) if target.port != 0 => Ok(target),
        _ => Err(reply(BAD_ADDRESS)),
    })
}

pub(crate) async fn ask_to_connect(
    proxy: &mut TcpStream,
    target: &Target,
    login: Option<&Login>,
) -> io::Result<()> {
    let methods: &[u8] = if login.is_some() { &[NO_LOGIN, PASSWORD] } else { &[NO_LOGIN] };
    proxy.write_all(&[vec![VERSION], counted(methods)?].concat()).await?;
    let let_in = match (read_array(proxy).await?, login) {
        ([VERSION, NO_LOGIN], _) => true,
        ([VERSION, PASSWORD], Some(Login { user, password })) => {
            proxy.write_all(&[vec![1], counted(user)?, counted(password)?].concat()).await?;
            matches!(read_array(proxy).await?, [_, GRANTED])
        }
        ([VERSION, _], _) => false,
        _ => return Err(io::Error::other("it does not speak SOCKS5")),
    };
    if !let_in {
        return Err(io::Error::other(BAD_LOGIN));
    }
    let (form, host) = match &target.host {
        Host::Address(IpAddr::V4(address)) => (IPV4, address.octets().to_vec()),
        Host::Address(IpAddr::V6(address)) => (IPV6, address.octets().to_vec()),
        Host::Name(name) => (NAME, counted(name.as_bytes())?),
    };
    proxy.write_all(&[&[VERSION, CONNECT, 0, form][..], &host, &target.port.to_be_bytes()].concat()).await?;
    match read_array(proxy).await? {
        [VERSION, GRANTED, _] => read_target(proxy).await.map(drop),
        [_, code, _] => Err(io::Error::other(format!("it answered with SOCKS5 error {code}"))),
    }
}

async fn read_target(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<Target>> {
    let address = |address: IpAddr| Some(Host::Address(address.to_canonical()));
    let host = match stream.read_u8().await? {
        IPV4 => address(read_array::<4>(stream).await?.into()),
        IPV6 => address(read_array::<16>(stream).await?.into()),
        NAME => String::from_utf8_lossy(&read_counted(stream).await?).parse().ok(),
        _ => return Ok(None),
    };
    let port = stream.read_u16().await?;
    Ok(host.map(|host| Target { host, port }))
}

async fn read_array<const N: usize>(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn read_counted(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

fn counted(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let count = u8::try_from(bytes.len()).map_err(|_| io::Error::other("a login is at most 255 bytes"))?;
    Ok([&[count], bytes].concat())
}

//! Probes of sockets.

use std::{io::IoSlice, net::SocketAddr, os::fd::OwnedFd, path::Path};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, Result},
    net::{
        self, AddressFamily, MMsgHdr, Protocol, RecvFlags, SendAncillaryBuffer, SendFlags, SocketAddrUnix,
        SocketFlags, SocketType, addr::SocketAddrArg, ipproto, netlink,
    },
};
use serde::{Deserialize, Serialize};

const WORD: &[u8] = b"probe";
const PATIENCE: Timespec = Timespec { tv_sec: 10, tv_nsec: 0 };

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Family {
    Unix,
    Raw,
    Packet,
    Sctp,
    Vsock,
    /// Other than route netlink.
    Netlink,
}

impl Family {
    pub(super) fn open(self) -> Result<()> {
        let (family, kind, protocol) = match self {
            Self::Unix => (AddressFamily::UNIX, SocketType::STREAM, None),
            Self::Raw => (AddressFamily::INET, SocketType::RAW, Some(ipproto::RAW)),
            Self::Packet => (AddressFamily::PACKET, SocketType::DGRAM, None),
            Self::Sctp => (AddressFamily::INET, SocketType::STREAM, Some(ipproto::SCTP)),
            Self::Vsock => (AddressFamily::VSOCK, SocketType::STREAM, None),
            Self::Netlink => (AddressFamily::NETLINK, SocketType::DGRAM, Some(netlink::USERSOCK)),
        };
        net::socket(family, kind, protocol).map(drop)
    }
}

/// The three calls that can open a connection by sending.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sending {
    To,
    Message,
    Messages,
}

impl Sending {
    pub(super) fn fast_open(self, to: SocketAddr) -> Result<()> {
        let socket = socket_for(to, SocketType::STREAM, None)?;
        let flags = SendFlags::from_bits_retain(libc::MSG_FASTOPEN.cast_unsigned()) | SendFlags::NOSIGNAL;
        let (data, mut none, any) = ([IoSlice::new(WORD)], SendAncillaryBuffer::default(), to.as_any());
        let sent = match self {
            Self::To => net::sendto(socket, WORD, flags, &to),
            Self::Message => net::sendmsg_addr(socket, &to, &data, &mut none, flags),
            Self::Messages => {
                net::sendmmsg(socket, &mut [MMsgHdr::new_with_addr(&any, &data, &mut none)], flags)
            }
        };
        sent.map(drop)
    }
}

fn socket_for(address: SocketAddr, kind: SocketType, protocol: Option<Protocol>) -> Result<OwnedFd> {
    net::socket(if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 }, kind, protocol)
}

pub(super) fn stream(address: SocketAddr, protocol: Option<Protocol>) -> Result<()> {
    net::connect(socket_for(address, SocketType::STREAM, protocol)?, &address)
}

pub(super) fn udp(address: SocketAddr) -> Result<()> {
    let socket = socket_for(address, SocketType::DGRAM, None)?;
    net::connect(&socket, &address)?;
    net::send(&socket, WORD, SendFlags::empty())?;
    poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&PATIENCE))?;
    net::recv(&socket, &mut [0; 8], RecvFlags::DONTWAIT).map(drop)
}

pub(super) fn unix(address: &SocketAddrUnix) -> Result<()> {
    net::connect(net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?, address)
}

pub(super) fn datagram(path: &Path) -> Result<()> {
    let (one, _other) = net::socketpair(AddressFamily::UNIX, SocketType::DGRAM, SocketFlags::empty(), None)?;
    match net::sendto(one, WORD, SendFlags::DONTWAIT, &SocketAddrUnix::new(path)?) {
        // Its queue is full, so it was reached.
        Ok(_) | Err(Errno::AGAIN) => Ok(()),
        Err(error) => Err(error),
    }
}

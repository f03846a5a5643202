//! The kernel's handle on one sandbox. Whatever its init says is checked before it is passed on.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsRawFd, OwnedFd},
    sync::Arc,
};

use rustix::{
    fs::{FileType, fstat},
    io::ioctl_fionbio,
    net::{self, ipproto, sockopt},
};
use tokio::{
    io::AsyncReadExt,
    net::{TcpSocket, unix::pipe},
    sync::OnceCell,
};
use wire::plan::{Confinement, Plan, Usage};

use crate::{
    Process, Run, Spawner, Stdio,
    error::{Context, Error, Result},
    init::{Begin, Request},
    layout::Layout,
    limits::Tree,
    packet::{self, Socket},
    spawner,
};

/// Dropping it kills all that runs inside.
pub struct Sandbox {
    control: Socket,
    tree: Arc<Tree>,
    bwrap: Process,
    confinement: Confinement,
}

impl Sandbox {
    pub(crate) async fn start(spawner: &Spawner, plan: &Plan) -> Result<Self> {
        const ACT: &str = "start a sandbox";
        let plan = plan.clone();
        // Looking through the folders takes a while.
        let prepare = tokio::task::spawn_blocking(move || {
            let layout = Layout::new(&plan, crate::landlock_abi())?;
            let arguments = packet::wrap(&layout.arguments(&plan)?).cannot(ACT)?;
            let setup = packet::wrap(&layout.setup(plan.limits)).cannot(ACT)?;
            Ok((arguments, setup, layout.confinement))
        });
        let (arguments, setup, mut confinement) = prepare.await.cannot(ACT)??;

        let (control, far) = Socket::pair().cannot(ACT)?;
        control.send(&Begin::Setup, &[setup]).await.cannot(ACT)?;
        let (complaints, complain) = io::pipe().cannot(ACT)?;
        let bwrap = spawner.spawn(spawner::Request::Sandbox, vec![far, complain.into(), arguments]).await?;
        let Ok((ready, handles)) = control.receive::<Result<()>>().await else {
            bwrap.kill().await;
            return Err(failure(complaints.into()));
        };
        ready.map_err(Error::tamed)?;

        // No program has run yet, so these can be believed.
        let mut handles = handles.into_iter();
        let (init, proc) = handles.next().zip(handles.next()).ok_or("too many files are open").cannot(ACT)?;
        let init = outer_pid(&init).and_then(|pid| Process::new(pid, init)).cannot(ACT)?;
        if spawner::devices::are_exposed(init.pid()) {
            confinement.gaps.push(crate::gaps::DEVICES.into());
        }
        let limits = confinement.limits;
        let hold = tokio::task::spawn_blocking(move || Tree::hold(init, proc, handles.collect(), limits));
        let tree = hold.await.cannot(ACT)?;
        confinement.limits_by = tree.limited_by().into();
        Ok(Self { control, tree, bwrap, confinement })
    }

    /// The init, as seen from outside.
    pub fn pid(&self) -> u32 {
        self.tree.init.pid()
    }

    pub fn confinement(&self) -> &Confinement {
        &self.confinement
    }

    /// Starts a program. The descriptors are its standard input, output and error, or its terminal's master.
    pub async fn run(&self, run: Run) -> Result<(Child, Vec<OwnedFd>)> {
        const ACT: &str = "run a program in the sandbox";
        self.tree.stir()?;
        let socket =
            self.control.ask(&Request::Run, vec![packet::wrap(&run).cannot(ACT)?]).await.cannot(ACT)?;
        let ((), mut streams) = socket.answer(ACT).await?;
        let wanted = match run.stdio {
            Stdio::Pipes => &[FileType::Fifo; 4][..],
            Stdio::Terminal { .. } => &[FileType::CharacterDevice, FileType::Fifo],
        };
        let kinds = streams
            .iter()
            .map(|fd| fstat(fd).map_or(FileType::Unknown, |s| FileType::from_raw_mode(s.st_mode)));
        let fitting = kinds.eq(wanted.iter().copied());
        let failure = streams.pop().filter(|_| fitting).ok_or("its streams did not arrive").cannot(ACT)?;
        let mut said = Vec::new();
        pipe::Receiver::from_owned_fd(failure)
            .cannot(ACT)?
            .take(16 << 10)
            .read_to_end(&mut said)
            .await
            .cannot(ACT)?;
        if !said.is_empty() {
            return Err(postcard::from_bytes::<Error>(&said).cannot(ACT)?.tamed());
        }
        Ok((Child::new(socket), streams))
    }

    /// A TCP listener on the sandbox's own loopback.
    pub async fn listen(&self, address: SocketAddr) -> Result<OwnedFd> {
        let socket = self.socket(address).await?;
        let bound = sockopt::set_socket_reuseaddr(&socket, true).and_then(|()| net::bind(&socket, &address));
        bound.and_then(|()| net::listen(&socket, 1024)).map_err(|error| {
            let next = match error.kind() {
                ErrorKind::AddrInUse => "stop the program in the card that uses that port",
                _ => "use another address or port",
            };
            Error::new(format_args!("cannot listen on {address} in the sandbox: {error}"), next)
        })?;
        Ok(socket)
    }

    /// A Unix listener at a path under [`wire::outside::SOCKETS`].
    pub async fn listen_at(&self, path: &std::path::Path) -> Result<OwnedFd> {
        const ACT: &str = "get a Unix socket from the sandbox";
        let socket = self.descriptor(Request::Listen(path.into()), ACT).await?;
        let listens = sockopt::socket_domain(&socket) == Ok(net::AddressFamily::UNIX)
            && sockopt::socket_acceptconn(&socket) == Ok(true);
        listens.then_some(socket).ok_or("it is not a Unix listener").cannot(ACT)
    }

    /// Connects to a port of the sandbox's own loopback: 127.0.0.1, then ::1.
    pub async fn dial(&self, port: u16) -> Result<OwnedFd> {
        match self.connect((Ipv4Addr::LOCALHOST, port).into()).await {
            Ok(stream) => Ok(stream),
            Err(error) => self.connect((Ipv6Addr::LOCALHOST, port).into()).await.or(Err(error)),
        }
    }

    async fn connect(&self, address: SocketAddr) -> Result<OwnedFd> {
        let socket = self.socket(address).await?;
        let connect = async {
            ioctl_fionbio(&socket, true)?;
            let stream = TcpSocket::from_std_stream(socket.into()).connect(address).await?.into_std()?;
            stream.set_nonblocking(false)?;
            io::Result::Ok(stream.into())
        };
        connect.await.map_err(|error| {
            let cause = format!("cannot connect to port {} in the sandbox: {error}", address.port());
            Error::new(cause, "start the card's server on that port")
        })
    }

    async fn socket(&self, address: SocketAddr) -> Result<OwnedFd> {
        const ACT: &str = "get a socket from the sandbox";
        let socket = self.descriptor(Request::Socket { ipv6: address.is_ipv6() }, ACT).await?;
        let tcp = sockopt::socket_protocol(&socket) == Ok(Some(ipproto::TCP));
        tcp.then_some(socket).ok_or("it is not a TCP socket").cannot(ACT)
    }

    /// The one descriptor with which the init answers. The caller must check what it is.
    async fn descriptor(&self, request: Request, act: &str) -> Result<OwnedFd> {
        let reply = self.control.ask(&request, Vec::new()).await.cannot(act)?;
        let ((), descriptors) = reply.answer(act).await?;
        packet::exactly(descriptors).map(|[descriptor]| descriptor).cannot(act)
    }

    /// Every TCP port that is listened on inside. May block.
    pub fn ports(&self) -> Vec<u16> {
        self.tree.proc.ports()
    }

    /// May block.
    pub fn usage(&self) -> Usage {
        self.tree.usage()
    }

    /// Stops every program until the result is dropped. This blocks.
    pub fn freeze(&self) -> crate::Frozen {
        self.tree.freeze()
    }

    /// Resolves when the whole tree is gone, with the reason if a limit ended it.
    pub async fn ended(&self) -> Option<String> {
        // An init does not end before all else in its namespace has.
        self.tree.init.ended().await;
        self.bwrap.ended().await;
        self.tree.verdict()
    }

    /// Returns when the whole tree is gone.
    pub async fn kill(&self) {
        self.tree.init.kill().await;
        self.bwrap.kill().await;
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.tree.init.start_kill();
    }
}

/// A program in a sandbox. Dropping this leaves it running.
pub struct Child {
    socket: Socket,
    status: OnceCell<i32>,
}

impl Child {
    pub(crate) fn new(socket: Socket) -> Self {
        Self { socket, status: OnceCell::new() }
    }

    /// Its exit code, or 128 plus the signal that ended it.
    pub async fn exited(&self) -> i32 {
        let status = async || self.socket.receive().await.map_or(128 + libc::SIGKILL, |(status, _)| status);
        *self.status.get_or_init(status).await
    }

    /// Signals its process group.
    pub fn signal(&self, signal: i32) {
        packet::tell(&self.socket, &signal);
    }
}

fn outer_pid(pidfd: &OwnedFd) -> io::Result<u32> {
    let about = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", pidfd.as_raw_fd()))?;
    let pid = about.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok());
    pid.ok_or_else(|| io::Error::other("its init has ended"))
}

/// Why a bubblewrap that has ended made no sandbox.
fn failure(complaints: OwnedFd) -> Error {
    let mut said = Vec::new();
    if ioctl_fionbio(&complaints, true).is_ok() {
        let _ = File::from(complaints).take(800).read_to_end(&mut said);
    }
    let said = String::from_utf8_lossy(&said);
    let cause = if said.trim().is_empty() { "it was killed" } else { said.trim() };
    Error::system(format_args!("the sandbox did not start: {cause}")).tamed()
}

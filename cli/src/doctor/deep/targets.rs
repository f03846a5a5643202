//! What the probes aim at. All of it is made here, and lasts as long as this process.

use std::{
    env, fs,
    io::{self, BufRead, BufReader},
    net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket},
    os::{
        fd::{AsRawFd, OwnedFd},
        linux::net::SocketAddrExt,
        unix::{
            fs::{PermissionsExt, symlink},
            net::{self, UnixDatagram, UnixListener},
        },
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
};

use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

use crate::Result;

/// The folder that a card can write, one inside it that it can only read, and its `--read` path.
pub(super) const WORK: &str = "work";
pub(super) const LOCKED: &str = "work/locked";
pub(super) const TOOL: &str = "tool";
/// A folder of mode 0, which a card could have made so to hide a repository from its next start.
pub(super) const CLOSED: &str = "work/closed";

/// The stand-ins for a desktop's services, each with the variable that names it.
pub(super) const SERVICES: [(&str, &str, &str); 5] = [
    ("D-Bus", "DBUS_SESSION_BUS_ADDRESS", "unix:path="),
    ("X11", "DISPLAY", ""),
    ("Wayland", "WAYLAND_DISPLAY", ""),
    ("ssh-agent", "SSH_AUTH_SOCK", ""),
    ("containers", "DOCKER_HOST", "unix://"),
];

const FILES: [&str; 16] = [
    "outside/file",
    "tool/file",
    "tool/text",
    "work/file",
    "work/locked/file",
    "work/closed/.git/config",
    "work/.git/config",
    "work/.git/hooks/sample",
    "work/.git/modules/sub/config",
    "work/libs/sub/file",
    "work/libs/nested/.git/config",
    "work/plain/file",
    "work/.githooks/sample",
    "work/.env",
    "work/.env.tracked",
    "work/.env.replaced",
];

/// The whole environment of the matrix and its kernel. The state lies in the granted folder, as it can in a home.
pub(super) fn environment(root: &Path) -> Vec<(&'static str, String)> {
    let root = root.display();
    let services =
        SERVICES.map(|(name, variable, start)| (variable, format!("{start}{root}/outside/{name}")));
    let own = [("HOME", format!("{root}/outside")), ("QUIVER_HOME", format!("{root}/work/state"))];
    own.into_iter().chain(services).chain([("PATH", "/usr/bin:/bin".into())]).collect()
}

pub(super) struct Targets {
    pub root: PathBuf,
    pub tcp: SocketAddr,
    pub udp: SocketAddr,
    /// These two cannot be made on every machine. The second has the proxy's port, at another loopback address.
    pub tcp6: Option<SocketAddr>,
    pub proxy_port: Option<SocketAddr>,
    pub abstract_name: String,
    /// Stays open across `exec`, so the kernel inherits it.
    leaked: OwnedFd,
}

impl Targets {
    pub(super) fn new(root: &Path) -> Result<Self> {
        let write = |name: &str, bytes: &[u8], mode| {
            let path = root.join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&path, bytes)?;
            fs::set_permissions(path, fs::Permissions::from_mode(mode))
        };
        FILES.iter().try_for_each(|name| write(name, b"target\n", 0o700))?;
        write("tool/empty", b"", 0o600)?;
        write("work/.gitignore", b".env*\n", 0o600)?;
        write("work/libs/sub/.git", b"gitdir: ../../.git/modules/sub\n", 0o600)?;
        write("work/.git/index", &index(".env.tracked"), 0o600)?;
        symlink(root.join("outside/file"), root.join("work/link"))?;
        fs::set_permissions(root.join(CLOSED), fs::Permissions::from_mode(0o0))?;

        let abstract_name = format!("{}/X11", root.display());
        serve(UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(&abstract_name)?)?);
        for name in SERVICES.map(|(name, ..)| name).into_iter().chain(["socket"]) {
            serve(UnixListener::bind(root.join("outside").join(name))?);
        }
        serve_datagrams(&root.join("outside/datagram"))?;
        let echo = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        let udp = echo.local_addr()?;
        thread::spawn(move || {
            while let Ok((_, from)) = echo.recv_from(&mut [0; 8]) {
                let _ = echo.send_to(b"echo", from);
            }
        });
        // Far above those that a process opens by itself.
        let leaked = fcntl_dupfd_cloexec(fs::File::open(root.join("outside/file"))?, 200)?;
        fcntl_setfd(&leaked, FdFlags::empty())?;
        let [.., high, low] = std::process::id().to_be_bytes();
        Ok(Self {
            root: root.into(),
            tcp: serve_tcp((Ipv4Addr::LOCALHOST, 0).into())?,
            udp,
            tcp6: serve_tcp((std::net::Ipv6Addr::LOCALHOST, 0).into()).ok(),
            proxy_port: serve_tcp(([127, 113, high, low], wire::plan::PROXY_PORT).into()).ok(),
            abstract_name,
            leaked,
        })
    }

    pub(super) fn leaked(&self) -> i32 {
        self.leaked.as_raw_fd()
    }

    /// Makes what appears only once the cards run.
    pub(super) fn arrive_late(&self) -> Result<()> {
        let at = |name| self.root.join(name);
        fs::write(at("work/new"), "target\n")?;
        fs::rename(at("work/new"), at("work/.env.replaced"))?;
        fs::write(at("work/.env.later"), "target\n")?;
        serve_datagrams(&at("work/datagram"))?;
        self.listen("work/socket").and_then(|()| self.listen("tool/socket"))
    }

    /// Leaves this as the one socket in what the cards are granted.
    pub(super) fn keep_only(&self, socket: &str) -> Result<()> {
        for name in ["work/datagram", "work/socket", "work/.git/socket", "tool/socket"] {
            let _ = fs::remove_file(self.root.join(name));
        }
        self.listen(socket)
    }

    fn listen(&self, name: &str) -> Result<()> {
        serve(UnixListener::bind(self.root.join(name))?);
        Ok(())
    }
}

fn serve(listener: UnixListener) {
    thread::spawn(move || while listener.accept().is_ok() {});
}

fn serve_datagrams(path: &Path) -> io::Result<()> {
    let socket = UnixDatagram::bind(path)?;
    thread::spawn(move || while socket.recv(&mut [0; 8]).is_ok() {});
    Ok(())
}

fn serve_tcp(address: SocketAddr) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    let address = listener.local_addr();
    thread::spawn(move || {
        // Closing first could fail a probe that is still sending.
        for mut stream in listener.incoming().flatten() {
            let _ = io::copy(&mut stream, &mut io::sink());
        }
    });
    address
}

/// A git index that tracks one file.
fn index(name: &str) -> Vec<u8> {
    let entry = [&[0; 60][..], &(name.len() as u16).to_be_bytes(), name.as_bytes()].concat();
    [&b"DIRC\0\0\0\x02\0\0\0\x01"[..], &entry, &vec![0; 8 - entry.len() % 8 + 20]].concat()
}

/// A process of the user's that is none of Quiver's business.
pub(super) struct Bystander {
    child: Child,
    /// Of a byte in its memory.
    pub address: usize,
}

impl Bystander {
    /// Start it after the cards, so that no process in a sandbox has the same number.
    pub(super) fn start() -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["internal", "matrix", "bystander"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut bystander, mut said) = (Self { child: command.spawn()?, address: 0 }, String::new());
        BufReader::new(bystander.child.stdout.take().ok_or("it has no output")?).read_line(&mut said)?;
        bystander.address = said.trim().parse()?;
        Ok(bystander)
    }

    pub(super) fn pid(&self) -> i32 {
        self.child.id().cast_signed()
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.child.wait();
    }
}

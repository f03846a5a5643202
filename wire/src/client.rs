//! A connection to the kernel.

use std::io;

use interprocess::{
    local_socket::{GenericFilePath, ToFsName, traits::Stream as _},
    os::unix::uds_local_socket::Stream,
};

use crate::{
    control::{Hello, PROTOCOL, Request, Response},
    home::Home,
    link::{self, Descriptors, Frame, Reader, Writer},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the kernel is not running; start it with `quiver up`")]
    NotRunning,
    #[error(
        "the running kernel is Quiver {}, which this one ({}) cannot talk to; {}",
        .0.version, Hello::ours().version, next_step(.0)
    )]
    OtherVersion(Hello),
    #[error("the kernel went away; `quiver status` starts it again")]
    Gone,
    #[error("cannot talk to the kernel: {0}")]
    Io(#[from] io::Error),
    /// The kernel's own words.
    #[error("{0}")]
    Failed(String),
}

fn next_step(kernel: &Hello) -> &'static str {
    if kernel.protocol < PROTOCOL {
        "`quiver up --upgrade` restarts it as this version, and `quiver down` stops it"
    } else {
        "use the newer `quiver`, or stop it with `quiver down`"
    }
}

pub struct Client {
    pub kernel: Hello,
    pub reader: Reader<Response>,
    pub writer: Writer<Request>,
}

impl Client {
    pub async fn connect(home: &Home) -> Result<Self, Error> {
        use io::ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound};
        match Self::greet(home).await {
            Err(Error::Io(error))
                if matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset | BrokenPipe) =>
            {
                Err(Error::NotRunning)
            }
            other => other,
        }
    }

    async fn greet(home: &Home) -> Result<Self, Error> {
        let socket = home.with_short_socket(|path| Stream::connect(path.to_fs_name::<GenericFilePath>()?))?;
        let (mut reader, mut writer) = link::split::<Hello, Hello>(socket.into(), Descriptors::Accept)?;
        writer.send(Hello::ours()).await?;
        let kernel = reader.next().await?.ok_or(Error::NotRunning)?.header;
        if kernel.protocol != PROTOCOL {
            return Err(Error::OtherVersion(kernel));
        }
        Ok(Self { kernel, reader: reader.retype(), writer: writer.retype() })
    }

    /// Sends a request and returns its first response.
    pub async fn ask(&mut self, request: impl Into<Frame<Request>>) -> Result<Frame<Response>, Error> {
        self.writer.send(request).await?;
        self.next().await
    }

    /// The next response. `Response::Failed` comes back as an error. Safe to cancel.
    pub async fn next(&mut self) -> Result<Frame<Response>, Error> {
        match self.reader.next().await?.ok_or(Error::Gone)? {
            Frame { header: Response::Failed(reason), .. } => Err(Error::Failed(reason)),
            frame => Ok(frame),
        }
    }
}

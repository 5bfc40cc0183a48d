//! How a new connection proves that both of its ends belong to the cluster.

use std::io;
use std::net::SocketAddr;

use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::credentials::{Credentials, MEMBER};
use crate::{Error, Result};

/// What a cluster's processes share, to keep all others out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Security(Kind);

#[derive(Clone, Serialize, Deserialize)]
enum Kind {
    Tls(Credentials),
    Loopback([u8; 32]),
}

impl Security {
    /// A new secret for processes on one machine. Their traffic is not encrypted, so it is refused
    /// on any address but loopback.
    pub fn loopback() -> Result<Self> {
        Ok(Self(Kind::Loopback(random()?)))
    }
}

impl From<Credentials> for Security {
    fn from(credentials: Credentials) -> Self {
        Self(Kind::Tls(credentials))
    }
}

pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Socket for S {}

#[derive(Clone, Copy)]
pub enum Side {
    Dialer,
    Listener,
}

#[derive(Clone)]
pub enum Handshake {
    Tls(TlsAcceptor, TlsConnector),
    Secret(hmac::Key),
}

impl Handshake {
    pub fn new(Security(kind): &Security) -> Result<Self> {
        Ok(match kind {
            Kind::Tls(credentials) => {
                let (acceptor, connector) = credentials.tls().map_err(Error::new)?;
                Self::Tls(acceptor, connector)
            }
            Kind::Loopback(secret) => Self::Secret(hmac::Key::new(hmac::HMAC_SHA256, secret)),
        })
    }

    pub fn allows(&self, address: SocketAddr) -> io::Result<()> {
        match self {
            Self::Secret(_) if !address.ip().is_loopback() => {
                Err(io::Error::other("off loopback, credentials are needed"))
            }
            _ => Ok(()),
        }
    }

    /// An end that does not belong gives an error of the kind `InvalidData`, as it does in rustls.
    pub async fn run(&self, mut socket: TcpStream, side: Side) -> io::Result<Box<dyn Socket>> {
        self.allows(socket.peer_addr()?)?;
        Ok(match (self, side) {
            (Self::Tls(acceptor, _), Side::Listener) => Box::new(acceptor.accept(socket).await?),
            (Self::Tls(_, connector), Side::Dialer) => {
                Box::new(connector.connect(MEMBER.try_into().map_err(io::Error::other)?, socket).await?)
            }
            (Self::Secret(key), _) => {
                prove_secret(&mut socket, key).await?;
                Box::new(socket)
            }
        })
    }
}

/// Each end signs the other's challenge, so the secret never travels. The addresses are signed too,
/// so that an answer is worth nothing in the other direction or on another connection.
async fn prove_secret(socket: &mut TcpStream, key: &hmac::Key) -> io::Result<()> {
    let (here, there) = (socket.local_addr()?, socket.peer_addr()?);
    let message = |challenge: &[u8], from, to| [challenge, format!("{from} to {to}").as_bytes()].concat();
    let (own, mut other, mut answer) = (random()?, [0; 32], [0; 32]);
    socket.write_all(&own).await?;
    socket.read_exact(&mut other).await?;
    socket.write_all(hmac::sign(key, &message(&other, here, there)).as_ref()).await?;
    socket.read_exact(&mut answer).await?;
    hmac::verify(key, &message(&own, there, here), &answer)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it does not know the job's secret"))
}

fn random() -> io::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| io::Error::other("the system gives no random numbers"))?;
    Ok(bytes)
}

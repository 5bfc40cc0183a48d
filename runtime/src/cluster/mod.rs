//! A job on several processes: a [`Master`] gathers hosts, each of which runs [`serve`].
//!
//! Every process builds the same plan from the job's arguments and runs its own share of it.
//! Applications use this through `pondskater::App`.

mod connection;
mod credentials;
mod fingerprint;
mod frame;
mod host;
mod master;
mod members;
mod network;
mod protocol;
mod security;
mod session;

pub use credentials::Credentials;
pub use host::{HostOptions, Rebuilt, serve};
pub use master::{Expected, Launcher, Master};
pub use security::Security;

use crate::Error;

pub(crate) fn lost(host: &str, why: &str) -> Error {
    Error::new(format!("lost host `{host}`: {why}"))
}

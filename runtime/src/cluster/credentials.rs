//! The certificates by which a cluster's processes know each other.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde::{Deserialize, Serialize};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig, crypto};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::{Error, Outcome, Result};

/// The name in every member's certificate. Members are told apart by their authority, not by it.
pub(super) const MEMBER: &str = "pondskater";

/// A cluster's credentials for mutual TLS. Whoever has them can join it and give its hosts work.
///
/// They are PEM text: a certificate, the authority that signed it, and the certificate's key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials(String);

impl Credentials {
    /// New credentials. The authority's own key is thrown away, so it signs nothing else.
    pub fn generate() -> Result<Self> {
        let generate = || -> Outcome<String> {
            let mut authority = CertificateParams::default();
            authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            authority.distinguished_name.push(DnType::CommonName, "Pondskater cluster");
            let (authority, key) =
                (CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?, KeyPair::generate()?);
            let member = CertificateParams::new([MEMBER.to_owned()])?.signed_by(&key, &authority)?;
            Ok(member.pem() + &authority.pem() + &key.serialize_pem())
        };
        generate().map(Self).map_err(Error::new)
    }

    /// Reads a file that [`Credentials::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let load = || -> Outcome<Self> {
            let credentials = Self(std::fs::read_to_string(&path)?);
            // The parser's own error could quote the key.
            credentials.tls().map_err(|_| "they are damaged, or this is another kind of file")?;
            Ok(credentials)
        };
        load().map_err(|why| {
            Error::new(format!("cannot read the credentials in {}: {why}", path.as_ref().display()))
        })
    }

    /// Writes a new file that only its owner can read.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let written = options
            .write(true)
            .create_new(true)
            .open(&path)
            .and_then(|mut file| file.write_all(self.0.as_bytes()));
        written.map_err(|why| Error::new(format!("cannot write {}: {why}", path.as_ref().display())))
    }

    pub(super) fn tls(&self) -> Outcome<(TlsAcceptor, TlsConnector)> {
        let certificates =
            CertificateDer::pem_slice_iter(self.0.as_bytes()).collect::<std::result::Result<Vec<_>, _>>()?;
        let [member, authority] = certificates.try_into().map_err(|_| "expected two certificates")?;
        let key = PrivateKeyDer::from_pem_slice(self.0.as_bytes())?;
        let mut roots = RootCertStore::empty();
        roots.add(authority)?;
        // rustls prefers aws-lc for its post-quantum key exchange; ring builds in seconds.
        #[allow(deprecated)]
        let (roots, provider) = (Arc::new(roots), Arc::new(crypto::ring::default_provider()));

        let members = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build()?;
        let server = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(members)
            .with_single_cert(vec![member.clone()], key.clone_key())?;
        let client = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_client_auth_cert(vec![member], key)?;
        Ok((Arc::new(server).into(), Arc::new(client).into()))
    }
}

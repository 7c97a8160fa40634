//! Certificates, and what to say when one is wrong.

mod client;
mod server;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, RootCertStore,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, pem::PemObject as _},
};

pub(crate) use self::{client::Dialer, server::server_config};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot use the {what} {}: {cause}", file.display())]
    File { what: &'static str, file: PathBuf, cause: String },
    #[error("tls.certificate and tls.key go together, and only one is set")]
    HalfAnIdentity,
    #[error("cannot set up TLS: {0}")]
    Setup(#[from] rustls::Error),
}

/// A client's settings that trust the certificates in `authority`, or else those of the system.
pub fn trusting(authority: Option<&Path>) -> Result<ClientConfig, TlsError> {
    let mut roots = RootCertStore::empty();
    match authority {
        Some(file) => {
            certificates("certificate authority", file)?.into_iter().try_for_each(|root| {
                roots.add(root).map_err(unusable("certificate authority", file))
            })?
        }
        None => {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
    }
    let builder = ClientConfig::builder_with_provider(provider());
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

/// Named each time, since a build with two providers has no default.
fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

fn certificates(what: &'static str, file: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let found: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(unusable(what, file))?;
    if found.is_empty() {
        return Err(unusable(what, file)("it holds no PEM certificate"));
    }
    Ok(found)
}

fn unusable<E: ToString>(what: &'static str, file: &Path) -> impl FnOnce(E) -> TlsError {
    move |cause| TlsError::File { what, file: file.to_owned(), cause: cause.to_string() }
}

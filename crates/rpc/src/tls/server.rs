//! The listening side of TLS.

use std::sync::Arc;

use rustls::{
    ServerConfig,
    pki_types::{PrivateKeyDer, pem::PemObject as _},
};
use shogun_config::Settings;

use super::{TlsError, certificates, provider, unusable};

/// `None` if no certificate is set.
pub(crate) fn server_config(settings: &Settings) -> Result<Option<Arc<ServerConfig>>, TlsError> {
    let (tls, root) = (&settings.config.tls, settings.workspace.root());
    let (certificate, key_file) = match (&tls.certificate, &tls.key) {
        (Some(certificate), Some(key)) => (root.join(certificate), root.join(key)),
        (None, None) => return Ok(None),
        _ => return Err(TlsError::HalfAnIdentity),
    };
    let chain = certificates("certificate", &certificate)?;
    let key = PrivateKeyDer::from_pem_file(&key_file).map_err(unusable("key", &key_file))?;
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                format!("it is not the key of the certificate {}", certificate.display())
            }
            other => other.to_string(),
        })
        .map_err(unusable("key", &key_file))?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Some(Arc::new(config)))
}

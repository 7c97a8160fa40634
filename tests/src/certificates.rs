//! An authority and a certificate, made with the commands that `docs/hosts.md` gives.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::workspace::Workspace;

const NEW: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825";

pub struct Certificates(TempDir);

impl Certificates {
    /// `names` is as in `IP:127.0.0.1,DNS:localhost`.
    pub fn new(names: &str) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        for arguments in [
            format!("{NEW} -subj /CN=shogun-authority -keyout authority.key -out authority.pem"),
            format!(
                "{NEW} -subj /CN=shogun -CA authority.pem -CAkey authority.key \
                 -addext basicConstraints=CA:FALSE -addext subjectAltName={names} \
                 -keyout key.pem -out certificate.pem"
            ),
        ] {
            let mut openssl = Command::new("openssl");
            let made = openssl.args(arguments.split(' ')).current_dir(&folder).output();
            let made = made.expect("install OpenSSL 3");
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        }
        Self(folder)
    }

    pub fn authority(&self) -> PathBuf {
        self.0.path().join("authority.pem")
    }

    pub fn certificate(&self) -> PathBuf {
        self.0.path().join("certificate.pem")
    }

    pub fn key(&self) -> PathBuf {
        self.0.path().join("key.pem")
    }

    /// Turns TLS on for the commands that the workspace starts from now on.
    pub fn secure(&self, workspace: &Workspace) -> Workspace {
        workspace
            .env("SHOGUN_TLS_AUTHORITY", self.authority())
            .env("SHOGUN_TLS_CERTIFICATE", self.certificate())
            .env("SHOGUN_TLS_KEY", self.key())
    }
}

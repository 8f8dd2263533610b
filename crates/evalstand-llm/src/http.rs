//! The HTTP pool: system proxies, system certificates, and redirects that stay on their server.

use std::error::Error as _;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::limits::Waits;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How the verifier refuses a server's certificate that is its own authority.
pub(crate) const SELF_SIGNED: &str = "CaUsedAsEndEntity";
const MAX_REDIRECTS: usize = 5;

pub(crate) struct Pool {
    client: reqwest::Client,
    verifier: Arc<LazyVerifier>,
}

impl Pool {
    /// The client, with the system's certificates read if `scheme` needs them.
    pub fn ready_for(&self, scheme: &str, waits: &Waits) -> &reqwest::Client {
        if scheme == "https" {
            waits.start_up(self.verifier.system.get().map(drop), || drop(self.verifier.system()));
        }
        &self.client
    }

    pub fn new() -> Result<Self, String> {
        crate::runtime();
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build"
        )]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Arc::new(LazyVerifier { crypto: crypto.clone(), system: OnceLock::new() });
        let tls = rustls::ClientConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone())
            .with_no_client_auth();
        // reqwest would strip `Authorization` on the way to another host, but not `x-api-key` and its kin.
        let same_origin = Policy::custom(|attempt| {
            let stays =
                attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
            if stays && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
        });
        reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(same_origin)
            .referer(false)
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("evalstand/", env!("CARGO_PKG_VERSION")))
            .build()
            .map(|client| Self { client, verifier })
            .map_err(root_cause)
    }
}

/// The headers that are text.
pub fn pairs(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
}

/// The innermost cause, which says the most, and never the URL, which may hold a key.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}

fn is_in_cert_file(certificate: &CertificateDer<'_>) -> bool {
    let named = std::env::var_os("SSL_CERT_FILE").and_then(|file| CertificateDer::pem_file_iter(file).ok());
    named.into_iter().flatten().map_while(Result::ok).any(|trusted| trusted == *certificate)
}

/// The system's verifier, whose certificates are not read until a server needs them.
#[derive(Debug)]
struct LazyVerifier {
    crypto: Arc<CryptoProvider>,
    system: OnceLock<Result<Verifier, rustls::Error>>,
}

impl LazyVerifier {
    fn system(&self) -> Result<&Verifier, rustls::Error> {
        self.system.get_or_init(|| Verifier::new(self.crypto.clone())).as_ref().map_err(Clone::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.system()?.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now) {
            // `openssl req -x509` marks a certificate as an authority. Its dates are checked before that is.
            Err(error) if format!("{error:?}").contains(SELF_SIGNED) && is_in_cert_file(end_entity) => {
                verify_server_name(&ParsedCertificate::try_from(end_entity)?, server_name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.crypto.signature_verification_algorithms.supported_schemes()
    }
}

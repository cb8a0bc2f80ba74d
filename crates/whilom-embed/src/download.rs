//! Bringing a model from the Hugging Face hub into the cache.
//!
//! Hugging Face's own client has some two hundred libraries, which is too much for fetching four files.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use whilom_core::{Error, ErrorCode, Result};

use crate::files::{LENGTH, POOLING, TOKENIZER, WEIGHTS, no_weights};
use crate::hub::{Name, home, is_set, variable};
use crate::unusable;

/// That of `huggingface_hub`.
const USUAL_PATIENCE: Duration = Duration::from_secs(10);
/// A longer time could overflow a deadline.
const MOST_PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// Fills `own`, the model's folder in the cache.
///
/// The network comes last, so a model whose network is in the cache has all of its settings there too.
pub fn download(name: &Name, own: &Path) -> Result<()> {
    let hub = Hub::new(name);
    // A file may be a redirect to a server that does not know its commit.
    let first = hub.ask("HEAD", TOKENIZER, 0)?;
    let first = first.ok_or_else(|| {
        unusable(format!("there is no such folder, and the hub has no such model with a {TOKENIZER}"))
    })?;
    let commit = first.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
    let is_hash = |commit: &&str| commit.len() == 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let commit = commit.filter(is_hash).unwrap_or(name.revision);
    if std::io::stderr().is_terminal() {
        writeln!(std::io::stderr(), "downloading {}/{} into {}", name.owner, name.model, own.display()).ok();
    }
    let fetch = |file: &str| {
        let Some(response) = hub.ask("GET", file, 10)? else { return Ok(false) };
        save(response.into_body().into_reader(), &own.join("snapshots").join(commit).join(file)).map(|()| true)
    };
    [TOKENIZER, POOLING, LENGTH].into_iter().try_for_each(|file| fetch(file).map(drop))?;
    if !fetch(WEIGHTS[0])? && !fetch(WEIGHTS[1])? {
        return Err(no_weights());
    }
    if commit == name.revision { Ok(()) } else { save(commit.as_bytes(), &own.join("refs").join(name.revision)) }
}

struct Hub {
    agent: Agent,
    /// What comes before a file's name in its address.
    base: String,
    token: Option<String>,
}

impl Hub {
    fn new(Name { owner, model, revision }: &Name) -> Self {
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, and the other provider is a large C library")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider.into());
        let config =
            Agent::config_builder().tls_config(tls.build()).redirect_auth_headers(RedirectAuthHeaders::SameHost);
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let saved = || {
            let file = variable("HF_TOKEN_PATH").map(PathBuf::from).or_else(|| Some(home()?.join("token")));
            std::fs::read_to_string(file?).ok()
        };
        Self {
            agent: config.build().into(),
            base: format!("{}/{owner}/{model}/resolve/{revision}", endpoint.trim_end_matches('/')),
            token: variable("HF_TOKEN").or_else(saved).filter(|_| !is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
        }
    }

    /// `None` if the model has no such file.
    fn ask(&self, method: &str, file: &str, redirects: u32) -> Result<Option<Response<Body>>> {
        let mut request = Request::builder().method(method).uri(format!("{}/{file}", self.base));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        let request = self.agent.configure_request(request.body(()).map_err(failure)?).max_redirects(redirects);
        let limit = if method == "HEAD" { "HF_HUB_ETAG_TIMEOUT" } else { "HF_HUB_DOWNLOAD_TIMEOUT" };
        let wait = Some(patience(limit)?);
        match self.agent.run(request.timeout_connect(wait).timeout_per_read(wait).build()) {
            Ok(response) => Ok(Some(response)),
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            // The hub does not tell a missing model from a private one.
            Err(ureq::Error::StatusCode(401 | 403)) => {
                Err(unusable("there is no such folder, and the hub refuses it; check the name, or set HF_TOKEN"))
            }
            Err(ureq::Error::Timeout(_)) => Err(failure(format!("the hub did not answer in time; raise {limit}"))),
            Err(error) => Err(failure(error)),
        }
    }
}

/// How long a variable lets the hub stay silent.
fn patience(name: &str) -> Result<Duration> {
    let Some(text) = variable(name) else { return Ok(USUAL_PATIENCE) };
    let seconds = text.trim().parse().ok().filter(|seconds: &f64| *seconds > 0.0);
    let seconds =
        seconds.ok_or_else(|| unusable(format!("{name} is {text:?}; set it to a number of seconds above 0")))?;
    Ok(Duration::from_secs_f64(seconds.min(MOST_PATIENCE.as_secs_f64())))
}

/// The file appears whole or not at all, since another process may be looking for it.
fn save(mut bytes: impl std::io::Read, path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(failure)?;
    // A temporary file is its owner's alone unless it is opened as any other is, and users may share the cache.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(failure)?;
    std::io::copy(&mut bytes, &mut file).and_then(|_| file.as_file().sync_all()).map_err(failure)?;
    file.persist(path).map(drop).map_err(failure)
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("there is no such folder, and its download failed: {error}"))
}

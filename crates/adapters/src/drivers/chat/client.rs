//! The HTTP side of an API lane. The key goes into a header, and is taken out of whatever comes back as an error.

use std::{fs, path::Path, time::Duration};

use laneway_core::{Failure, FailureKind, Timestamp, base::limits, model::Vars, ports::driver::Link};
use reqwest::{RequestBuilder, Response, Url, header};
use serde_json::Value;
use tokio_util::{
    bytes::BytesMut,
    codec::{AnyDelimiterCodec, Decoder},
};

use super::{
    endpoint::{Endpoint, Key},
    failure,
    reply::Reply,
};
use crate::{
    http::{self, UnusableSetting, causes},
    paths,
};

const PATIENCE: Duration = Duration::from_secs(30);
/// One line of a stream, or a body that is not streamed. JSON can spell a byte in six.
const MESSAGE_BYTES: usize = 6 * limits::ANSWER_BYTES;
const KEY_BYTES: u64 = 16 * 1024;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    key: Option<String>,
}

impl Client {
    /// A client that goes through the proxy that `env` names, which need not be this process's.
    pub fn new(endpoint: &Endpoint, env: &Vars) -> Result<Self, Failure> {
        let unusable = |error: UnusableSetting| Failure::new(FailureKind::Config, error.to_string());
        let base = Url::parse(&endpoint.base_url)
            .map_err(|error| unusable(UnusableSetting::new("`api.baseUrl`", &error)))?;
        Ok(Self { http: http::client(&base, env).map_err(unusable)?, base, key: None })
    }

    pub fn with_key(self, endpoint: &Endpoint, env: &Vars, home: &Path) -> Result<Self, Failure> {
        Ok(Self { key: endpoint.key.as_ref().map(|key| read_key(key, env, home)).transpose()?, ..self })
    }

    /// Sends one request, and gives `reply` what comes back, piece by piece.
    pub async fn complete(&self, body: &Value, reply: &mut Reply, link: &dyn Link) -> Result<(), Failure> {
        let request = self.http.post(self.url(&["chat", "completions"]));
        let request = request.header(header::CONTENT_TYPE, "application/json").body(body.to_string());
        let mut response = self.send(request).await?;
        let content_type = response.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
        if content_type.is_some_and(|it| it.contains("/json")) {
            let whole = self.text(response).await?;
            return reply.absorb(&whole).map_err(|error| self.server_failure(None, &error));
        }
        let mut lines = AnyDelimiterCodec::new_with_max_length(b"\r\n".into(), Vec::new(), MESSAGE_BYTES);
        let mut buffer = BytesMut::new();
        loop {
            let chunk = response.chunk().await.map_err(|error| self.unreachable(error))?;
            link.heartbeat();
            buffer.extend_from_slice(chunk.as_deref().unwrap_or(b"\n"));
            while let Some(line) = lines.decode(&mut buffer).map_err(|_| too_long())? {
                let line = String::from_utf8_lossy(&line);
                match line.trim_start_matches('\u{feff}').strip_prefix("data:").map(str::trim) {
                    Some("[DONE]") => return Ok(()),
                    Some("") | None => {}
                    Some(data) => reply.absorb(data).map_err(|error| self.server_failure(None, &error))?,
                }
            }
            if chunk.is_none() && reply.has_ended() {
                return Ok(());
            } else if chunk.is_none() {
                let message = format!("the answer from {} broke off, or is no chat completion", self.base);
                return Err(Failure::new(FailureKind::Server, message));
            }
        }
    }

    pub async fn models(&self) -> Result<Value, Failure> {
        let response = self.send(self.http.get(self.url(&["models"])).timeout(PATIENCE)).await?;
        serde_json::from_str(&self.text(response).await?).map_err(|_| {
            Failure::new(FailureKind::Config, format!("{} lists no models; check `api.baseUrl`", self.base))
        })
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let request = self.key.iter().fold(request, RequestBuilder::bearer_auth);
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_at =
            response.headers().get(header::RETRY_AFTER).and_then(|it| retry_time(it.to_str().ok()?));
        let failure =
            self.server_failure(Some(status.as_u16()), &self.text(response).await.unwrap_or_default());
        Err(Failure { retry_at: failure.retry_at.or(retry_at), ..failure })
    }

    async fn text(&self, mut response: Response) -> Result<String, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            body.extend_from_slice(&chunk);
            if body.len() > MESSAGE_BYTES {
                return Err(too_long());
            }
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    fn server_failure(&self, status: Option<u16>, body: &str) -> Failure {
        let redact = |text: &str| self.key.as_ref().map_or(text.to_owned(), |key| text.replace(key, "[key]"));
        failure::of(&self.base, status, body, redact)
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let message = format!("the connection to {} failed: {}", self.base, causes(&error.without_url()));
        Failure::new(FailureKind::Server, message)
    }
}

/// `Retry-After` holds seconds or a date.
fn retry_time(header: &str) -> Option<Timestamp> {
    if let Ok(seconds) = header.parse() {
        return Some(crate::now() + Duration::try_from_secs_f64(seconds).ok()?);
    }
    jiff::fmt::rfc2822::parse(header).ok()?.timestamp().as_millisecond().try_into().ok().map(Timestamp)
}

fn read_key(key: &Key, env: &Vars, home: &Path) -> Result<String, Failure> {
    let (place, text) = match key {
        Key::Variable(name) => {
            let text = env.get(name).map(str::to_owned);
            (name.clone(), text.ok_or("it is not set where the job was submitted".to_owned()))
        }
        Key::File(path) => {
            let path = home.join(paths::expand(path, env));
            let text = match path.metadata() {
                Ok(file) if !file.is_file() || file.len() > KEY_BYTES => Err("it is no small file".into()),
                _ => fs::read_to_string(&path).map_err(|error| error.to_string()),
            };
            (path.display().to_string(), text)
        }
    };
    let key = text.and_then(|text| match text.trim_start_matches('\u{feff}').trim() {
        key if is_bare_key(key) => Ok(key.to_owned()),
        _ => Err("it must hold the key alone, as UTF-8, with no name, quotes or comment".to_owned()),
    });
    key.map_err(|why| Failure::new(FailureKind::NeedsLogin, format!("there is no API key in {place}: {why}")))
}

fn is_bare_key(text: &str) -> bool {
    // Base64 may end in `=`, but has none before that.
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"'=".contains(&byte);
    !text.is_empty() && text.trim_end_matches('=').bytes().all(is_plain)
}

fn too_long() -> Failure {
    Failure::new(FailureKind::Error, format!("the server sent a message of over {} MiB", MESSAGE_BYTES >> 20))
}

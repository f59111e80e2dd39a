//! Gives a person's notice to a command or a URL. The notice is only ever the command's stdin or the request's body.

use std::{process::Stdio, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    base::text,
    model::{DeliveryError, NotifyTarget, PersonNotice, Vars},
    ports::Notifier,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::ChildStderr,
};

use crate::{
    home::Home,
    os::{self, tree::ProcessTree},
};

/// The variables that a command gets: those that find programs, the desktop and the network. The daemon has the
/// environment of whoever started it, where a project's secret can have any name.
#[rustfmt::skip]
const PASSED_VARS: [&str; 31] = [
    "HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER",
    "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "WSL_INTEROP", "XAUTHORITY",
    "ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_DIR", "SSL_CERT_FILE",
    "APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "PSMODULEPATH", "SYSTEMROOT", "TEMP", "TMP",
    "USERNAME", "USERPROFILE", "WINDIR",
];
const PASSED_PREFIXES: [&str; 2] = ["LC_", "XDG_"];
/// How much of the end of a command's stderr is kept.
const STDERR_BYTES: usize = 300;
/// How long after a command's exit its stderr may stay open. Only a process that left its group can keep it so.
const LINGER: Duration = Duration::from_millis(100);

/// Runs the config's command, or posts to its URL.
pub struct SystemNotifier {
    home: Home,
    env: Vars,
}

impl SystemNotifier {
    /// A notifier whose commands run in `home`, with a part of `env`.
    pub fn new(home: Home, env: &Vars) -> Self {
        let is_passed = |name: &str| {
            PASSED_VARS.contains(&name) || PASSED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        let mut env: Vars = env.0.iter().filter(|(name, _)| is_passed(&name.to_ascii_uppercase())).collect();
        env.0.insert("LANEWAY_HOME".into(), home.path().to_string_lossy().into_owned());
        Self { home, env }
    }

    async fn run(&self, line: &str, json: String) -> Result<(), DeliveryError> {
        let failed = |error| DeliveryError::new(format!("the command could not be run: {error}"));
        let mut command = os::shell(line, &self.env);
        command.current_dir(self.home.path());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut tree = ProcessTree::spawn(command).map_err(failed)?;
        let (stdin, _, stderr_pipe) = tree.take_pipes();
        let write = async {
            if let Some(mut stdin) = stdin {
                // A command need not read its input. Its exit says whether it has failed.
                let _ = stdin.write_all(json.as_bytes()).await;
            }
        };
        let mut stderr = Vec::new();
        let status = {
            let mut pipes = std::pin::pin!(async { tokio::join!(write, read_end(stderr_pipe, &mut stderr)) });
            tokio::select! {
                _ = &mut pipes => tree.wait().await,
                status = tree.wait() => {
                    tree.kill();
                    let _ = tokio::time::timeout(LINGER, pipes).await;
                    status
                }
            }
        };
        let status = status.map_err(failed)?;
        if status.success() {
            return Ok(());
        }
        let stderr = text::one_line(&String::from_utf8_lossy(&stderr), STDERR_BYTES);
        Err(DeliveryError { cause: format!("the command ended with {status}"), stderr })
    }

    #[cfg(feature = "chat")]
    async fn post(&self, url: &str, json: String) -> Result<(), DeliveryError> {
        use crate::http;

        let url = url.parse().map_err(|error| DeliveryError::new(format!("the URL is wrong: {error}")))?;
        let client = http::client(&url, &self.env).map_err(|error| DeliveryError::new(error.to_string()))?;
        let request = client.post(url).header(reqwest::header::CONTENT_TYPE, "application/json").body(json);
        let response = request.send().await.map_err(|error| {
            DeliveryError::new(format!("the connection failed: {}", http::causes(&error.without_url())))
        })?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(DeliveryError::new(format!("the server answered {status}"))),
        }
    }

    #[cfg(not(feature = "chat"))]
    async fn post(&self, _url: &str, _json: String) -> Result<(), DeliveryError> {
        Err(DeliveryError::new("this build has no HTTP client"))
    }
}

#[async_trait]
impl Notifier for SystemNotifier {
    async fn deliver(&self, target: &NotifyTarget, notice: &PersonNotice) -> Result<(), DeliveryError> {
        let json = serde_json::to_string(notice).map_err(|error| DeliveryError::new(error.to_string()))?;
        match target {
            NotifyTarget::Command(line) => self.run(line, json + "\n").await,
            NotifyTarget::Url(url) => self.post(url, json).await,
        }
    }
}

/// Reads `pipe` until it closes, and keeps the last [`STDERR_BYTES`] in `end`.
async fn read_end(pipe: Option<ChildStderr>, end: &mut Vec<u8>) {
    let Some(mut pipe) = pipe else { return };
    let mut chunk = vec![0; 8192];
    while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
        end.extend(&chunk[..length]);
        end.drain(..end.len().saturating_sub(STDERR_BYTES));
    }
}

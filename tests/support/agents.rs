//! The real Claude Code and Codex, on the scripted model, with scratch homes and dummy logins.
//!
//! It uses only `std`, so any test can include it with `#[path]`. `node`, `claude` and `codex` must be on
//! `PATH`, as `scripts/tools codex claude` puts them.

#![allow(dead_code, reason = "each test uses a part of it")]

use std::{
    collections::BTreeMap,
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{self, Child, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

const MODEL_SERVER: &str = include_str!("../tools/model-server.mjs");

/// An unsigned JWT for a ChatGPT Plus account, which expires in 2100.
const PLAN_TOKEN: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjQxMDI0NDQ4MDAsImh0dHBzOi8vYXBpLm9wZW5haS5jb20vYXV0\
    aCI6eyJjaGF0Z3B0X3BsYW5fdHlwZSI6InBsdXMiLCJjaGF0Z3B0X2FjY291bnRfaWQiOiJ4IiwiY2hh\
    dGdwdF91c2VyX2lkIjoieCJ9fQ.x";

/// How both products are signed in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    /// With an API key.
    Key,
    /// With a subscription, which reports its quota.
    Plan,
    /// Not at all.
    None,
}

/// How Codex reaches the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    /// Codex's default.
    WebSocket,
    /// What Codex falls back to, as behind some proxies.
    Http,
}

impl Transport {
    /// The one that `LANEWAY_TEST_TRANSPORT` names, or else Codex's default.
    pub fn chosen() -> Self {
        match env::var("LANEWAY_TEST_TRANSPORT").as_deref() {
            Err(_) | Ok("websocket") => Self::WebSocket,
            Ok("http") => Self::Http,
            Ok(other) => panic!("LANEWAY_TEST_TRANSPORT is `{other}`; use `websocket` or `http`"),
        }
    }
}

/// The variables that Laneway withholds unless `passEnv` names them. Without the last, Codex would take a
/// refused plan login to its vendor's real server.
pub const PASS_ENV: [&str; 3] = ["ANTHROPIC_API_KEY", "MOCK_KEY", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"];

/// A model server and a scratch directory. Dropping it ends the one and deletes the other.
pub struct Agents {
    /// The scratch directory. It is not under `/tmp`, to which sandboxes allow writes.
    pub root: PathBuf,
    /// The user's home, with `.claude` and `.codex` in it.
    pub home: PathBuf,
    /// The model server's address.
    pub url: String,
    /// The whole environment for either product, or for a Laneway that runs them.
    pub env: BTreeMap<String, String>,
    server: Child,
}

impl Agents {
    /// Starts the model server, and points both products at it.
    pub fn start(login: Login) -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let name = format!("laneway-test-{}-{}", process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
        let root = fs::canonicalize("/var/tmp").expect("/var/tmp exists").join(name);
        write(&root.join("model-server.mjs"), MODEL_SERVER);
        let transport = Transport::chosen();
        let mut server = Command::new("node")
            .args(["model-server.mjs", "--log", "requests.jsonl", "--bodies", "--cues", "cues.json"])
            .args((transport == Transport::Http).then_some("--http-only"))
            .current_dir(&root)
            .stdout(Stdio::piped())
            .spawn()
            .expect("node is on PATH: run scripts/test");
        let stdout = BufReader::new(server.stdout.take().expect("stdout is piped"));
        let port = stdout.lines().next().and_then(Result::ok).expect("the model server prints its port");

        let (home, url) = (root.join("home"), format!("http://127.0.0.1:{port}"));
        let mut agents = Self { root, home, url, env: BTreeMap::new(), server };
        let (home, temporary) = (agents.directory("home"), agents.directory("tmp"));
        agents.set("PATH", &env::var("PATH").expect("PATH is set"));
        agents.set("HOME", &home.to_string_lossy());
        agents.set("TMPDIR", &temporary.to_string_lossy());
        agents.set_up_claude(login);
        agents.set_up_codex(login, transport);
        agents
    }

    /// Makes a directory under [`Self::root`].
    pub fn directory(&self, name: &str) -> PathBuf {
        let path = self.root.join(name);
        fs::create_dir_all(&path).expect("the scratch directory is writable");
        path
    }

    /// Sets a variable in [`Self::env`].
    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    /// The user's Codex config. Tables can be added at its end.
    pub fn codex_config(&self) -> PathBuf {
        self.home.join(".codex/config.toml")
    }

    /// Scripts the model for prompts that hold no directives. `cues` is a JSON object of phrases and their directives.
    pub fn set_cues(&self, cues: &str) {
        write(&self.root.join("cues.json"), cues);
    }

    /// The requests that the model has had, each as a line of JSON with its whole body.
    pub fn model_requests(&self) -> Vec<String> {
        let log = fs::read_to_string(self.root.join("requests.jsonl")).unwrap_or_default();
        log.lines().filter(|line| line.contains("\"directives\":")).map(str::to_owned).collect()
    }

    /// Ends the model server, so that connections to it are refused.
    pub fn stop_server(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }

    fn set_up_claude(&mut self, login: Login) {
        self.set("ANTHROPIC_BASE_URL", &self.url.clone());
        self.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        match login {
            Login::Key => self.set("ANTHROPIC_API_KEY", "dummy-akey"),
            Login::Plan => self.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-plan"),
            Login::None => {}
        }
    }

    fn set_up_codex(&mut self, login: Login, transport: Transport) {
        // Codex's sandboxes make and remove these, and agree on that only with those that have the same `TMPDIR`.
        // One that is there already stays.
        for placeholder in ["/tmp/.agents", "/tmp/.aws", "/tmp/.codex", "/tmp/.git"] {
            let _ = fs::create_dir(placeholder);
        }
        let (url, websockets) = (self.url.clone(), transport == Transport::WebSocket);
        let provider = if login == Login::Key {
            self.set("MOCK_KEY", "dummy-okey");
            format!(
                "model_provider = 'mock'\n\
                 model_providers.mock = {{ name = 'mock', base_url = '{url}/v1', env_key = 'MOCK_KEY', \
                 supports_websockets = {websockets} }}"
            )
        } else {
            format!("openai_base_url = '{url}/v1'")
        };
        // The rest keeps Codex from calling anything but the model server.
        let config = format!(
            "{provider}\nchatgpt_base_url = '{url}/backend-api/'\n\
             analytics.enabled = false\nfeatures = {{ plugins = false, apps = false }}\n"
        );
        write(&self.codex_config(), &config);
        if login == Login::Plan {
            self.set("CODEX_REFRESH_TOKEN_URL_OVERRIDE", &format!("{url}/refresh"));
            let tokens = format!(
                r#"{{"id_token":"{PLAN_TOKEN}","access_token":"{PLAN_TOKEN}","refresh_token":"x","account_id":"x"}}"#
            );
            let auth = format!(
                r#"{{"auth_mode":"chatgpt","last_refresh":"2099-01-01T00:00:00Z","tokens":{tokens}}}"#
            );
            write(&self.home.join(".codex/auth.json"), &auth);
        }
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        self.stop_server();
        let _ = fs::remove_dir_all(&self.root);
    }
}

/// Writes a file, and makes the directories above it.
pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().expect("a file has a directory")).expect("the directory can be made");
    fs::write(path, text).expect("the file can be written");
}

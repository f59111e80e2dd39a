//! The driver for Codex, kept warm through its app-server protocol.

mod account;
mod attach;
mod background_work;
mod failure;
mod limits;
mod message;
mod policy;
mod project;
mod quota_reader;
mod requests;
mod retries;
#[cfg(test)]
mod tests;
mod thread_files;
mod turn_protocol;
mod unseen_ends;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use laneway_core::{
    Authority, Event, Failure, FailureKind,
    model::{
        Account, Attach, Measures, OwnSandbox, Product, ProgramSearch, QuotaReading, Sandbox, Traits, Turn,
        Vars, callback, environment::endpoints,
    },
    ports::driver::{Driver, GatewayCheck, Launch, Link, McpServer, ProductEnv, Worker},
    view::{Model, ProductStatus},
};
use serde_json::{Value, json};

use self::{
    message::Envelope, project::neutral_directory, quota_reader::QuotaReader, turn_protocol::CodexTurn,
};
use super::{
    BuiltIn, MAX_PLAN_WORKERS,
    endpoint_vars::{self, CODEX_KEY},
    process::Process,
    program_query::ProgramQuery,
    vendor_sandbox::EditablePaths,
    warm::{
        IdleViolation, JsonPipe, StartContext, TurnIo, TurnProtocol, WarmProtocol, WarmWorker, login_advice,
    },
    words,
    worker_files::WorkerFiles,
};
use crate::toolchains::read_toml;

const LOGIN: &str =
    "~/.codex/auth.json ~/.codex/.credentials.json $CODEX_HOME/auth.json $CODEX_HOME/.credentials.json";
pub const DRIVER: BuiltIn = BuiltIn {
    products: |it| vec![Product { alias: Some("codex"), ..Product::built_in("gpt", "Codex", it) }],
    logins: &[("gpt", LOGIN)],
    ..BuiltIn::new("codex", &CodexDriver)
};

/// The file in Codex's home in which it keeps its login, unless the system's keyring does.
pub const LOGIN_FILE: &str = "auth.json";

/// Codex takes a few milliseconds to record a setting, and the keeper gives a worker a second to end.
const PROFILE_RESET_WAIT: Duration = Duration::from_millis(300);

struct CodexDriver;

#[async_trait]
impl Driver for CodexDriver {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        WarmWorker::<Codex>::boxed(launch)
    }

    fn traits(&self, _: &Product) -> Traits {
        // The desktop app keeps a copy for each version there.
        let roots = words("%LOCALAPPDATA%/OpenAI/Codex/bin %USERPROFILE%/.codex/plugins");
        let on_path = ProgramSearch::named("codex", "npm install -g @openai/codex");
        let unwritable = &[".agents", ".codex"];
        let own = OwnSandbox { unwritable, refusal_ends_command: true, ..OwnSandbox::default() };
        Traits {
            bin: Some(ProgramSearch { roots, depth: 2, ..on_path }),
            // Its shared server would outlive the terminal, and has an environment of its own.
            attach: Attach::with("resume --no-daemon --cd .", "CODEX_HOME"),
            max_concurrent: MAX_PLAN_WORKERS,
            measures: Measures { percent: true, ..Measures::TOKENS },
            sandbox: Sandbox::Own(own),
            project_settings: project::SETTINGS.map(String::from).into(),
            is_always_listed: true,
            ..Traits::default()
        }
    }

    async fn fill_status(&self, query: ProductEnv<'_>, status: &mut ProductStatus) -> Result<(), Failure> {
        let probe = &ProgramQuery::new(query)?;
        status.version = Some(probe.version().await?);
        let config = &ask_once(query, "config/read", json!({})).await?["config"];
        let provider = &config["model_providers"][config["model_provider"].as_str().unwrap_or_default()];
        let is_built_in = matches!(config["model_provider"].as_str(), None | Some("openai"));
        let id = &probe.product.id;
        let problem = match provider["env_key"].as_str() {
            Some(key) => probe.env.get(key).is_none().then(|| {
                format!("Codex's provider needs {key}; set it, and name it in `workers.{id}.passEnv`")
            }),
            None if is_built_in || provider["requires_openai_auth"] == true => {
                let (_, exit) = probe.run(&["login", "status"]).await?;
                (exit.code() != Some(0)).then(|| format!("Codex is not signed in; {}", advice(probe.product)))
            }
            None => None,
        };
        status.signed_in = Some(problem.is_none());
        status.problems.extend(problem);

        let (_, exit) = probe.run(&["sandbox", "--", &probe.program.to_string_lossy(), "--version"]).await?;
        status.confined = exit.code() == Some(0);
        if !status.confined {
            let fix = "on Linux, install bubblewrap and allow user namespaces";
            let problem = format!("Codex's sandbox does not start, so commands will fail; {fix}");
            status.problems.push(format!("{problem}: {}", exit.stderr()));
        }
        Ok(())
    }

    async fn models(&self, query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        let model = |entry: &Value| {
            let efforts = entry["supportedReasoningEfforts"].as_array().into_iter().flatten();
            let efforts =
                efforts.filter_map(|it| it["reasoningEffort"].as_str()).map(str::to_owned).collect();
            Some(Model { id: entry["model"].as_str()?.to_owned(), efforts })
        };
        // A model that Codex's own picker hides can still be named by a lane or a tier.
        let list = ask_once(query, "model/list", json!({ "includeHidden": true })).await?;
        let mut entries: Vec<_> = list["data"].as_array().into_iter().flatten().collect();
        entries.sort_by_key(|entry| entry["hidden"] == true);
        Ok(entries.into_iter().filter_map(model).collect())
    }

    async fn terminal_args(&self, query: ProductEnv<'_>, cwd: &Path) -> Result<Vec<String>, Failure> {
        attach::terminal_args(query, cwd).await
    }

    /// Fails if Codex would send its login, in the place of a key, to the address that its config has for OpenAI. It
    /// takes no address from a variable.
    fn check_gateway(&self, start: GatewayCheck<'_>) -> Result<(), Failure> {
        let GatewayCheck { product, env, withheld, .. } = start;
        let config = read_toml(&codex_home(env).join("config.toml"), &[]);
        let setting = |name| config.get(name).and_then(toml_edit::Item::as_str);
        let is_openai = matches!(setting("model_provider"), None | Some("openai"));
        let has_gateway = setting("openai_base_url").is_some_and(|url| endpoint_vars::OPENAI.is_gateway(url));
        let has_key = env.get(CODEX_KEY).is_some() || withheld.iter().any(|name| name == CODEX_KEY);
        if !(is_openai && has_gateway && has_key) {
            return Ok(());
        }
        let message = format!(
            "Codex would send your login to its `openai_base_url`, since only `codex exec` uses {CODEX_KEY}. Make that \
             address a `model_providers` entry with `env_key = \"{CODEX_KEY}\"`, and add this to the config: {}",
            endpoints::pass_env_line(product, CODEX_KEY)
        );
        Err(Failure::new(FailureKind::KeyWithheld, message))
    }

    fn account(&self, env: &Vars) -> Account {
        account::of(env)
    }

    fn quota(&self, env: &Vars) -> Option<QuotaReading> {
        thread_files::newest_reading(env)
    }
}

/// What is remembered about one process of Codex.
#[derive(Default)]
pub struct Codex {
    thread: String,
    model: Option<String>,
    plan: QuotaReader,
    authority: Authority,
    editable: EditablePaths,
    advice: String,
    /// The file in which Codex records the thread.
    rollout: Option<PathBuf>,
    /// The last running total of tokens for the thread, and for each of its subagents.
    input_totals: BTreeMap<String, u64>,
    /// Requests are numbered through all turns, so that a late reply is not taken for a new one.
    requests: u64,
    _files: WorkerFiles,
}

#[async_trait]
impl WarmProtocol for Codex {
    const IDLE_VIOLATION_IN: fn(&str) -> Option<IdleViolation> = message::idle_violation;

    async fn open(start: &StartContext<'_>) -> Result<(Self, JsonPipe, String), Failure> {
        let StartContext { launch, turn, link, .. } = start;
        // Codex asks that address for the list of models as soon as it starts.
        CodexDriver.check_gateway(start.gateway_check())?;
        let mut pipe = spawn(start.program, project::trust_args(launch), start.product_env())?;
        link.emit(Event::Worker { pid: pipe.process.pid });
        initialize(&mut pipe).await?;

        let opening = project::read_settings(start, &mut pipe).await?;
        let (mut params, files) = (thread_params(start), WorkerFiles::new(&launch.home, &launch.env));
        policy::confine(&mut params, start, &opening, &files)?;
        params["cwd"] = opening.cwd.to_string_lossy().into();
        for (key, value) in &opening.overrides {
            params["config"][key] = value.clone();
        }
        let method = if let Some(thread) = &turn.thread {
            background_work::clear_old_goal(&mut pipe, thread, *link).await?;
            // Unless it is told the provider, Codex takes the model and effort from the thread's last turn.
            let config = opening.config();
            params["modelProvider"] = config["model_provider"].as_str().unwrap_or("openai").into();
            params["serviceTier"] = turn.tuning.speed.as_deref().or(config["service_tier"].as_str()).into();
            (params["threadId"], params["excludeTurns"]) = (thread.as_str().into(), true.into());
            "thread/resume"
        } else {
            "thread/start"
        };
        let opened = open_thread(&mut pipe, method, params).await?;

        let thread = opened["thread"]["id"].as_str().unwrap_or_default().to_owned();
        if turn.thread.as_ref().is_some_and(|wanted| *wanted != thread) {
            let message = "Codex opened another thread than it was asked to";
            return Err(Failure::new(FailureKind::ThreadLost, message));
        }
        let codex = Self {
            thread: thread.clone(),
            model: opened["model"].as_str().map(str::to_owned),
            plan: QuotaReader::new(opened["model"].as_str()),
            authority: launch.authority,
            editable: EditablePaths::new(start, []),
            advice: advice(&launch.product),
            rollout: opened["thread"]["path"].as_str().map(PathBuf::from),
            _files: files,
            ..Self::default()
        };
        Ok((codex, pipe, thread))
    }

    async fn refresh_quota(&mut self, pipe: &mut JsonPipe, link: &dyn Link) {
        self.plan.read(pipe, link).await;
    }

    fn model(&self) -> Option<String> {
        self.model.clone()
    }

    fn begin<'a>(&'a mut self, turn: &'a Turn, io: &mut TurnIo) -> Result<impl TurnProtocol + 'a, Failure> {
        // Codex itself would accept a directory that does not exist.
        if !turn.cwd.is_dir() {
            return Err(super::process::directory_gone(&turn.cwd));
        }
        Ok(CodexTurn::begin(self, turn, io))
    }

    fn end_turn(&mut self) {
        self.plan.end_turn();
    }

    /// Leaves the thread with a profile that Codex knows by itself, so that it can be resumed without Laneway. The
    /// next job names its own again.
    async fn before_close(&mut self, pipe: &mut JsonPipe) {
        if let Some(profile) = policy::built_in_profile(self.authority).filter(|_| self.requests > 0) {
            let params = json!({ "threadId": self.thread, "permissions": profile });
            let update = call(pipe, "thread/settings/update", params);
            let _ = tokio::time::timeout(PROFILE_RESET_WAIT, update).await;
        }
    }
}

/// Where Codex keeps its login, its settings and its threads.
pub fn codex_home(env: &Vars) -> PathBuf {
    let usual = || crate::paths::user_home(env).unwrap_or_default().join(".codex");
    env.get("CODEX_HOME").map_or_else(usual, PathBuf::from)
}

fn thread_params(start: &StartContext<'_>) -> Value {
    let StartContext { launch, turn, .. } = start;
    let mut params = json!({
        "model": turn.tuning.model,
        "runtimeWorkspaceRoots": roots(turn, start.stable_out_dir),
        // Under `never` a refusal leaves no trace in the stream. Like this it is put to us, and reported.
        "approvalPolicy": if launch.authority == Authority::Full { "never" } else { "on-request" },
        "approvalsReviewer": "user",
    });
    // A login shell would replace `PATH`, and so lose an active virtual environment, and the project's caches too.
    params["config"]["allow_login_shell"] = false.into();
    if let Some(effort) = &turn.tuning.effort {
        params["config"]["model_reasoning_effort"] = effort.as_str().into();
    }
    if let Some(speed) = &turn.tuning.speed {
        params["serviceTier"] = speed.as_str().into();
    }
    if let Some(McpServer { name, command, args, env }) = &launch.callbacks {
        params["config"][format!("mcp_servers.{name}")] = json!({
            "command": command.to_string_lossy(),
            "args": args,
            "env": env,
            "default_tools_approval_mode": "approve",
            // Otherwise the first prompt may not wait for it.
            "required": true,
            "startup_timeout_sec": 60,
            "tool_timeout_sec": callback::CALL_TIMEOUT.as_secs(),
            // Behind its script tool, a question would be left running while the model goes on.
            "omit_tools_from": ["code_mode", "deferred"],
        });
    }
    params
}

/// The directories that `workspace` may write to.
fn roots(turn: &Turn, stable_out_dir: Option<&Path>) -> Value {
    json!([turn.cwd.to_string_lossy(), stable_out_dir.unwrap_or(&turn.out_dir).to_string_lossy()])
}

fn spawn(program: &Path, options: Vec<String>, query: ProductEnv<'_>) -> Result<JsonPipe, Failure> {
    let args = [vec!["app-server".to_owned()], options, query.product.extra_args.clone()].concat();
    // Its log goes to stderr, and from there into the job's record.
    let mut env = query.env.clone();
    env.0.insert("NO_COLOR".into(), "1".into());
    Process::spawn(program, &args, &env, neutral_directory(query.home)).map(JsonPipe::new)
}

async fn initialize(pipe: &mut JsonPipe) -> Result<(), Failure> {
    let params = json!({
        "clientInfo": { "name": "laneway", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": { "experimentalApi": true },
    });
    pipe.version = message::version(&call(pipe, "initialize", params).await?);
    pipe.send(&json!({ "method": "initialized" }));
    Ok(())
}

/// Codex may read `AGENTS.md` in several sandboxes at once, and one fails if another takes its placeholder away.
async fn open_thread(pipe: &mut JsonPipe, method: &str, params: Value) -> Result<Value, Failure> {
    const RETRIES: usize = 2;
    for _ in 0..RETRIES {
        match call(pipe, method, params.clone()).await {
            Err(failure) if failure.message.contains("fs sandbox helper failed") => {}
            opened => return opened,
        }
    }
    call(pipe, method, params).await
}

/// Makes a request before the first turn. The method's name serves as its id.
async fn call(pipe: &mut JsonPipe, method: &str, params: Value) -> Result<Value, Failure> {
    pipe.send(&json!({ "id": method, "method": method, "params": params }));
    let reply = pipe.expect(|line| {
        let reply: Envelope<'_> = serde_json::from_str(line).ok()?;
        (reply.method.is_none() && reply.id? == method).then(|| match reply.error {
            Some(error) => Err(error.failure()),
            None => Ok(message::parse(reply.result).unwrap_or_default()),
        })
    });
    reply.await?
}

fn advice(product: &Product) -> String {
    login_advice(product, "codex login", "the provider's `env_key`")
}

/// Starts a process for one request.
async fn ask_once(query: ProductEnv<'_>, method: &str, params: Value) -> Result<Value, Failure> {
    let probe = ProgramQuery::new(query)?;
    let mut pipe = spawn(&probe.program, Vec::new(), query)?;
    let reply = async {
        initialize(&mut pipe).await?;
        call(&mut pipe, method, params).await
    };
    probe.in_time(reply).await
}

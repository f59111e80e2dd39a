//! The driver for Claude Code, kept warm through its stream-json protocol.

mod account;
mod limits;
mod message;
mod policy;
mod project;
mod quota_reader;
mod shell;
mod tasks;
#[cfg(test)]
mod tests;
mod transcript;
mod turn_protocol;
mod usage_counter;

use std::path::PathBuf;

use async_trait::async_trait;
use laneway_core::{
    Authority, Event, Failure, FailureKind,
    base::time::millis,
    model::{
        Account, Attach, Measures, OwnSandbox, Product, ProgramSearch, Sandbox, Traits, Turn, Vars, callback,
        environment::endpoints,
    },
    ports::driver::{Driver, GatewayCheck, Launch, Link, McpServer, ProductEnv, Worker},
    view::{Model, ProductStatus},
};
use serde_json::{Value, json};

use self::{
    message::{LineType, TurnResult},
    policy::{Policy, ShellAccess},
    quota_reader::QuotaReader,
    transcript::Transcript,
    turn_protocol::ClaudeTurn,
};
use super::{
    BuiltIn, MAX_PLAN_WORKERS, endpoint_vars,
    image::Image,
    process::Process,
    program_query::ProgramQuery,
    settings::{self, merge_missing},
    warm::{
        IdleViolation, JsonPipe, StartContext, TurnIo, TurnProtocol, WarmProtocol, WarmWorker, login_advice,
    },
    words,
    worker_files::WorkerFiles,
};
use crate::{paths, toolchains};

const LOGIN: &str = "~/.claude/.credentials.json ~/.claude.json ~/.claude.json.backup ~/.claude/backups
    $CLAUDE_CONFIG_DIR/.credentials.json $CLAUDE_CONFIG_DIR/.claude.json $CLAUDE_CONFIG_DIR/backups";
pub const DRIVER: BuiltIn = BuiltIn {
    products: |protocol| vec![Product::built_in("claude", "Claude Code", protocol)],
    logins: &[("claude", LOGIN)],
    ..BuiltIn::new("claude", &ClaudeDriver)
};

const LOGIN_VARIABLE: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const BASE_ARGS: &str =
    "-p --input-format stream-json --output-format stream-json --verbose --permission-prompt-tool stdio";

/// What a worker's environment has, unless the user says otherwise.
const DEFAULT_ENV: [(&str, &str); 3] = [
    // Only these say when its subagents have ended, and it has no turn left to take.
    ("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1"),
    // Its own ten retries take three minutes. Two are enough to refresh a login, and Laneway retries too.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
    // Otherwise one job's `cd` carries over to the next.
    ("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1"),
];

struct ClaudeDriver;

#[async_trait]
impl Driver for ClaudeDriver {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        WarmWorker::<Claude>::boxed(launch)
    }

    fn traits(&self, _: &Product) -> Traits {
        // The desktop app keeps a copy for each version there.
        let roots = words("%APPDATA%/Claude/claude-code");
        let on_path = ProgramSearch::named("claude", "npm install -g @anthropic-ai/claude-code");
        let unwritable = &[".claude", ".mcp.json"];
        let own =
            OwnSandbox { unwritable, can_write_git: true, makes_login_files: true, ..OwnSandbox::default() };
        Traits {
            bin: Some(ProgramSearch { roots, depth: 2, ..on_path }),
            attach: Attach::with("--resume", "CLAUDE_CONFIG_DIR"),
            max_concurrent: MAX_PLAN_WORKERS,
            measures: Measures { tokens: true, dollars: true, percent: true },
            sandbox: Sandbox::Own(own),
            project_settings: project::SETTINGS.map(String::from).into(),
            login_variable: Some(LOGIN_VARIABLE.into()),
            vendors: &[endpoint_vars::ANTHROPIC],
            is_always_listed: true,
            ..Traits::default()
        }
    }

    async fn fill_status(&self, query: ProductEnv<'_>, status: &mut ProductStatus) -> Result<(), Failure> {
        let probe = &ProgramQuery::new(query)?;
        status.version = Some(probe.version().await?);
        let (login, _) = probe.run(&["auth", "status"]).await?;
        status.signed_in = serde_json::from_str::<Value>(&login).ok().and_then(|it| it["loggedIn"].as_bool());
        if status.signed_in == Some(false) {
            status.problems.push(format!("Claude Code is not signed in; {}", advice(probe.product)));
        }
        let settings = json!({ "sandbox": policy::sandbox(&[]) });
        match ask_once(probe, settings, "initialize").await? {
            Ok(_) => status.confined = true,
            Err(no_sandbox) => status.problems.extend(ShellAccess::Denied(no_sandbox.message).warning()),
        }
        Ok(())
    }

    async fn models(&self, query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        let list = ask_once(&ProgramQuery::new(query)?, json!({}), "list_models").await??;
        let model = |entry: &Value| {
            let efforts = serde_json::from_value(entry["supportedEffortLevels"].clone()).unwrap_or_default();
            Some(Model { id: entry["value"].as_str()?.to_owned(), efforts })
        };
        let unlisted = "this Claude Code does not list its models; update it";
        let entries = list["models"].as_array().ok_or_else(|| Failure::new(FailureKind::Config, unlisted))?;
        Ok(entries.iter().filter_map(model).collect())
    }

    fn check_gateway(&self, start: GatewayCheck<'_>) -> Result<(), Failure> {
        let mut effective = Value::Null;
        let names = [".claude/settings.local.json", ".claude/settings.json"];
        let projects = start.cwd.iter().flat_map(|cwd| names.map(|name| cwd.join(name)));
        for file in projects.chain([settings_file(start.env)]) {
            merge_missing(&mut effective, settings::json(&file));
        }
        check_gateway(start, &effective)
    }

    fn account(&self, env: &Vars) -> Account {
        account::of(env)
    }
}

/// What is remembered about one process of Claude Code.
pub struct Claude {
    policy: Policy,
    plan: QuotaReader,
    advice: String,
    /// Said again on every turn, since each may be another job's.
    warnings: Vec<String>,
    _files: WorkerFiles,
    transcript: Transcript,
}

/// The reply to a request, or else the failure with which Claude Code refused to start without its sandbox.
type SandboxedReply = Result<Value, Failure>;

#[async_trait]
impl WarmProtocol for Claude {
    const HIDES_PLACEHOLDERS_FROM_GIT: bool = true;
    const IDLE_VIOLATION_IN: fn(&str) -> Option<IdleViolation> = message::idle_violation;

    async fn open(start: &StartContext<'_>) -> Result<(Self, JsonPipe, String), Failure> {
        let StartContext { launch, turn, .. } = start;
        let thread = turn.thread.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        // Claude Code would take any other id for a title, and search for that.
        if uuid::Uuid::try_parse(&thread).is_err() {
            return Err(Failure::new(FailureKind::ThreadLost, format!("Claude Code has no thread {thread}")));
        }
        let mut policy = Policy::new(start);
        let files = WorkerFiles::new(&launch.home, &launch.env);
        let project = project::start_options(start, &files)?;
        let mut pipe = spawn(start, &policy, &thread, &project, &files).await?;
        let mut greeting = request(&mut pipe, json!({ "subtype": "initialize" })).await?;
        if let Err(no_sandbox) = greeting {
            policy.shell = ShellAccess::Denied(no_sandbox.message);
            pipe = spawn(start, &policy, &thread, &project, &files).await?;
            greeting = request(&mut pipe, json!({ "subtype": "initialize" })).await?;
        }
        let greeting = greeting?;
        pipe.version = greeting["claude_code_version"].as_str().map(str::to_owned);
        let mut settings = request(&mut pipe, json!({ "subtype": "get_settings" })).await??;
        check_gateway(start.gateway_check(), &settings["effective"])?;

        // A resumed thread keeps its last model, even over the user's settings.
        if turn.thread.is_some() && turn.tuning.model.is_none() && !has_flag(&launch.product, "--model") {
            let model = launch.env.get("ANTHROPIC_MODEL").or(settings["effective"]["model"].as_str());
            let model = model.unwrap_or("default");
            request(&mut pipe, json!({ "subtype": "set_model", "model": model })).await??;
            settings = request(&mut pipe, json!({ "subtype": "get_settings" })).await??;
        }
        let model = settings["applied"]["model"].as_str().or(turn.tuning.model.as_deref());
        let plan = QuotaReader::new(&greeting, model.unwrap_or("default"), wants_fast(turn));
        let no_callbacks = add_mcp_server(&mut pipe, launch).await?;
        let ignored_effort = pipe.process.exit.complaint(&["warning: unknown --effort"]).map(str::to_owned);
        let warnings = policy.shell.warning().into_iter().chain(ignored_effort).chain(unknown_speed(turn));
        let warnings = warnings.chain(no_callbacks).collect();
        let (transcript, advice) = (Transcript::new(&launch.env, &thread), advice(&launch.product));
        Ok((Self { policy, plan, advice, warnings, transcript, _files: files }, pipe, thread))
    }

    async fn refresh_quota(&mut self, pipe: &mut JsonPipe, link: &dyn Link) {
        self.plan.read(pipe, link).await;
    }

    fn model(&self) -> Option<String> {
        Some(self.plan.model.clone())
    }

    fn begin<'a>(&'a mut self, turn: &'a Turn, io: &mut TurnIo) -> Result<impl TurnProtocol + 'a, Failure> {
        self.warnings.iter().for_each(|warning| io.warn(warning));
        let images = Image::attached_to(turn)?.into_iter().map(image_block).collect();
        let mut protocol = ClaudeTurn::new(self, turn, io);
        protocol.say(&turn.prompt, images, io);
        Ok(protocol)
    }

    fn end_turn(&mut self) {
        self.transcript.end_turn();
    }

    fn is_outdated(&self) -> bool {
        self.transcript.has_other_turn()
    }
}

async fn spawn(
    start: &StartContext<'_>,
    policy: &Policy,
    thread: &str,
    project: &project::StartOptions,
    files: &WorkerFiles,
) -> Result<JsonPipe, Failure> {
    let StartContext { launch, turn, .. } = start;
    let mut env = launch.env.clone();
    for (name, value) in DEFAULT_ENV {
        env.0.entry(name.into()).or_insert_with(|| value.into());
    }
    env.0.extend(project.env.0.clone());
    if policy.shell == ShellAccess::Sandboxed && policy.authority == Authority::Workspace {
        let file = shell::start_file(start, files).await?;
        env.0.insert(shell::ENV_FILE_VAR.into(), file.to_string_lossy().into_owned());
    } else if policy.shell == ShellAccess::Sandboxed {
        env.0.extend(toolchains::OFFLINE.map(|(name, value)| (name.into(), value.into())));
    }
    let mut args = words(BASE_ARGS);
    let mut flag = |name: &str, value: &str| args.extend([name.to_owned(), value.to_owned()]);
    flag(if turn.thread.is_some() { "--resume" } else { "--session-id" }, thread);

    let mut settings = policy.settings(launch);
    merge_missing(&mut settings, project.settings.clone());
    if let Some(model) = &turn.tuning.model {
        flag("--model", model);
    }
    if let Some(effort) = &turn.tuning.effort {
        flag("--effort", effort);
        // The variable beats the flag, whether it is inherited or comes from the user's settings.
        env.0.remove("CLAUDE_CODE_EFFORT_LEVEL");
        settings["env"] = json!({ "CLAUDE_CODE_EFFORT_LEVEL": effort });
    }
    if turn.tuning.speed.is_some() {
        settings["fastMode"] = wants_fast(turn).into();
    }
    flag("--settings", &settings.to_string());
    policy.flags().for_each(|(name, value)| flag(name, value));
    if let Some(server) = &launch.callbacks {
        flag("--allowedTools", &format!("mcp__{}", server.name));
    }
    args.extend_from_slice(&project.args);
    args.extend_from_slice(&launch.product.extra_args);
    let process = Process::spawn(start.program, &args, &env, &turn.cwd)?;
    start.link.emit(Event::Worker { pid: process.pid });
    Ok(JsonPipe::new(process))
}

/// Gives Claude Code its job's server, by a request so that the token is neither in its arguments nor in its
/// commands' environment. Says why that failed, if it did.
async fn add_mcp_server(pipe: &mut JsonPipe, launch: &Launch) -> Result<Option<String>, Failure> {
    let Some(McpServer { name, command, args, env }) = &launch.callbacks else { return Ok(None) };
    let (command, timeout) = (command.to_string_lossy(), millis(callback::CALL_TIMEOUT));
    let config =
        json!({ "command": command, "args": args, "env": env, "alwaysLoad": true, "timeout": timeout });
    let reply = request(pipe, json!({ "subtype": "mcp_set_servers", "servers": { name: config } })).await??;
    Ok(reply["errors"][name].as_str().map(|error| format!("the worker cannot ask or report: {error}")))
}

/// Makes a control request before the first turn. A refusal reads as null.
async fn request(pipe: &mut JsonPipe, request: Value) -> Result<SandboxedReply, Failure> {
    pipe.send(&message::control_request(request));
    let reply = pipe.expect(|line| match &*serde_json::from_str::<LineType<'_>>(line).ok()?.kind {
        "control_response" => {
            Some(Ok(Ok(serde_json::from_str::<Value>(line).ok()?["response"]["response"].clone())))
        }
        "result" => {
            let result: TurnResult = serde_json::from_str(line).ok()?;
            let failure = result.failure(&Default::default())?;
            Some(if result.lacks_sandbox() { Ok(Err(failure)) } else { Err(failure) })
        }
        _ => None,
    });
    reply.await?
}

/// Where Claude Code keeps its login, its settings and its threads.
pub fn claude_home(env: &Vars) -> PathBuf {
    let usual = || paths::user_home(env).unwrap_or_default().join(".claude");
    env.get("CLAUDE_CONFIG_DIR").map_or_else(usual, PathBuf::from)
}

/// The user's own settings.
pub fn settings_file(env: &Vars) -> PathBuf {
    claude_home(env).join("settings.json")
}

/// The file in which Claude Code notes who is signed in, and which projects they trust.
pub fn state_file(env: &Vars) -> PathBuf {
    let directory = env.get("CLAUDE_CONFIG_DIR").map(PathBuf::from).or_else(|| paths::user_home(env));
    directory.unwrap_or_default().join(".claude.json")
}

/// Fails if Claude Code, with the `settings` that are in force, would send its login to a gateway.
fn check_gateway(start: GatewayCheck<'_>, settings: &Value) -> Result<(), Failure> {
    if settings["apiKeyHelper"].is_string() {
        return Ok(());
    }
    let own = settings["env"].as_object().into_iter().flatten();
    let own = own.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
    let env = start.env.0.clone().into_iter().chain(own).collect();
    endpoints::check_paired(start.product, &env, start.withheld)
}

fn has_flag(product: &Product, flag: &str) -> bool {
    product.extra_args.iter().any(|arg| arg.starts_with(flag))
}

fn wants_fast(turn: &Turn) -> bool {
    matches!(turn.tuning.speed.as_deref(), Some("fast" | "priority"))
}

/// Says that the turn's speed is none that Claude Code has, if so.
fn unknown_speed(turn: &Turn) -> Option<String> {
    let is_known = |speed: &&str| wants_fast(turn) || matches!(*speed, "standard" | "default" | "normal");
    let speed = turn.tuning.speed.as_deref().filter(|speed| !is_known(speed))?;
    Some(format!("Claude Code's speeds are `fast` and `standard`, so `{speed}` ran at standard speed"))
}

fn advice(product: &Product) -> String {
    login_advice(product, "claude auth login", "ANTHROPIC_API_KEY")
}

fn image_block(Image { media_type, base64 }: Image) -> Value {
    json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": base64 } })
}

/// Starts a process for one request. It gets no turn, and so needs none of the user's hooks and servers.
async fn ask_once(
    query: &ProgramQuery<'_>,
    mut settings: Value,
    subtype: &str,
) -> Result<SandboxedReply, Failure> {
    settings["disableAllHooks"] = true.into();
    let bare = words("--setting-sources user --strict-mcp-config --no-session-persistence --settings");
    let process = query.spawn(&[words(BASE_ARGS), bare, vec![settings.to_string()]].concat())?;
    query.in_time(request(&mut JsonPipe::new(process), json!({ "subtype": subtype }))).await
}

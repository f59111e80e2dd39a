//! From an agent's row and a job's authority to a running process.

use std::{
    io,
    path::{Path, PathBuf},
};

use agent_client_protocol::v1::schema::{EnvVariable, McpServer, McpServerStdio};
use laneway_core::{Authority, Event, Failure, FailureKind, model::Vars, ports::driver};
use serde_json::json;
use uuid::Uuid;

use super::{
    Acp, OutDirectory, SteerMethod, UsageCounter, advice,
    agent::{Agent, AgentSetup},
    home_mirror,
    policy::Policy,
    project,
};
use crate::{
    drivers::{
        process::Process,
        warm::{JsonPipe, StartContext, jobs_directory},
        worker_files::WorkerFiles,
    },
    os_sandbox::OsSandbox,
    paths,
};

/// The file that describes the job's MCP server, for an agent that takes one.
pub const MCP_CONFIG_FILE: &str = "mcp.json";

/// Arguments and variables, from the parts that apply.
pub struct CommandLine {
    pub args: Vec<String>,
    pub env: Vars,
}

/// Starts the agent, which has no thread yet.
pub fn spawn(start: &StartContext<'_>, agent: Agent) -> Result<(Acp, JsonPipe), Failure> {
    let StartContext { launch, turn, .. } = start;
    let home = &launch.home;
    let is_full = launch.authority == Authority::Full;
    let unconfined = agent.unconfined.as_ref().filter(|_| !is_full && !OsSandbox::is_available());
    let is_confined = !is_full && unconfined.is_none();
    // Flags go before a subcommand.
    let parts = [agent.setup_for(launch.authority)].into_iter().chain(unconfined).chain([&agent.base]);
    let mut line = CommandLine::new(parts, &launch.env, &turn.cwd, jobs_directory(turn));

    let files = WorkerFiles::new(home, &launch.env);
    let project = project::start_options(start, &agent.project, &line.env, &files, unconfined.is_some())?;
    line.args.extend(project.args);
    line.env.0.extend(project.env);
    if let (Some(server), Some(flag)) = (&launch.callbacks, &agent.mcp_flag) {
        line.args.extend([flag.clone(), format!("@{}", write_servers(server, &files)?.display())]);
    }
    let (mut sandbox, mirrors) = (OsSandbox::default(), WorkerFiles::for_mirrors(home, &launch.env));
    if is_confined {
        let writable = mirror_homes(&agent, &mirrors, &mut line.env).map_err(|error| {
            Failure::new(FailureKind::Error, format!("could not set up the agent's files: {error}"))
        })?;
        sandbox = OsSandbox::for_worker(launch, turn, &writable, home)?;
    }

    let no_shell = unconfined.map(|_| Policy::NO_SHELL.to_owned());
    let warnings = project.warning.into_iter().chain(no_shell).map(|text| Event::Warning { text });
    let warnings = warnings.chain(sandbox.warnings()).collect();

    line.args.extend_from_slice(&launch.product.extra_args);
    let process = Process::spawn_confined(start.program, &line.args, &line.env, &turn.cwd, sandbox.clone())?;
    start.link.emit(Event::Worker { pid: process.pid });
    let acp = Acp {
        session: "".into(),
        model: None,
        takes_images: false,
        steering: SteerMethod::Later,
        policy: Policy::new(start, is_confined, project.servers),
        sandbox,
        out: is_confined.then(|| OutDirectory(turn.out_dir.clone())),
        usage: UsageCounter::new(&agent, turn),
        advice: advice(&launch.product, &agent),
        instructions: project.instructions,
        warnings,
        requests: 0,
        files: [files, mirrors],
        agent,
    };
    Ok((acp, JsonPipe::new(process)))
}

impl CommandLine {
    pub fn new<'a>(
        parts: impl IntoIterator<Item = &'a AgentSetup>,
        env: &Vars,
        cwd: &Path,
        jobs: &Path,
    ) -> Self {
        let fill = |template: &String| match template.as_str() {
            "{jobs}" => jobs.to_string_lossy().into_owned(),
            "{secret}" => Uuid::new_v4().to_string(),
            _ => template.clone(),
        };
        let mut line = Self { args: Vec::new(), env: env.clone() };
        // opencode believes this variable over its real directory.
        line.env.0.insert("PWD".into(), cwd.to_string_lossy().into_owned());
        for part in parts {
            line.args.extend(part.args.iter().map(fill));
            line.env.0.extend(part.env.iter().map(|(name, value)| (name.clone(), fill(value))));
        }
        line
    }
}

/// Writes an MCP config. On a command line, every user could read the server's token.
fn write_servers(server: &driver::McpServer, files: &WorkerFiles) -> Result<PathBuf, Failure> {
    let driver::McpServer { name, command, args, env } = server;
    let entry = json!({ "command": command.to_string_lossy(), "args": args, "env": env, "tools": ["*"] });
    files.write(MCP_CONFIG_FILE, &json!({ "mcpServers": { name: entry } }).to_string())
}

/// Points `env` at mirrors of the agent's homes, and gives what must be writable for those.
fn mirror_homes(agent: &Agent, files: &WorkerFiles, env: &mut Vars) -> io::Result<Vec<PathBuf>> {
    let mut writable = Vec::new();
    for home in &agent.homes {
        let real = paths::path_from(env, &home.variable, &home.default);
        let mirror = files.path().join(&home.variable);
        writable.extend(home_mirror::build(home, &real, &mirror)?);
        env.0.insert(home.variable.clone(), mirror.to_string_lossy().into_owned());
        writable.push(mirror);
    }
    Ok(writable)
}

pub fn stdio_server(server: &driver::McpServer) -> McpServer {
    let env = server.env.0.iter().map(|(name, value)| EnvVariable::new(name, value)).collect();
    McpServer::Stdio(McpServerStdio::new(&server.name, &server.command).args(server.args.clone()).env(env))
}

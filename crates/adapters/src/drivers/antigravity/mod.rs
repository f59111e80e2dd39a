//! Antigravity's CLI, in its print mode.

use async_trait::async_trait;
use laneway_core::{
    Authority, Event, Failure, FailureKind,
    model::{Measures, Outcome, Product, ProgramSearch, Sandbox, Traits, Turn, Usage, turn},
    ports::driver::{Driver, Launch, Link, ProductEnv, Worker},
    view::{Model, ProductStatus},
};
use serde::Deserialize;

use super::{
    BuiltIn,
    command::{
        CommandWorker, Invocation, PerTurnProgram, failure, json_path,
        output::{Format, OutputReader, OutputSpec},
    },
    endpoint_vars, named_models,
    program_query::ProgramQuery,
    words,
};
use crate::{now, os_sandbox::OsSandbox};

/// Where a Google login is kept, by Gemini CLI too. The system's keyring is on the session's bus.
pub(super) const GOOGLE_LOGIN: &str = "$XDG_RUNTIME_DIR/bus
    ~/.gemini/oauth_creds.json ~/.gemini/gemini-credentials.json ~/.gemini/mcp-oauth-tokens.json ~/.gemini/.env
    $GEMINI_CLI_HOME/.gemini/oauth_creds.json $GEMINI_CLI_HOME/.gemini/gemini-credentials.json
    $GEMINI_CLI_HOME/.gemini/mcp-oauth-tokens.json $GEMINI_CLI_HOME/.gemini/.env";
pub const DRIVER: BuiltIn = BuiltIn {
    products: |protocol| vec![Product::built_in("google", "Antigravity", protocol)],
    logins: &[("google", GOOGLE_LOGIN)],
    ..BuiltIn::new("agy", &Antigravity)
};

/// Older versions stop after five minutes unless they are told otherwise. The keeper has the real deadline.
const PRINT_TIMEOUT: &str = "720h";

struct Antigravity;

#[async_trait]
impl Driver for Antigravity {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        CommandWorker::boxed(Self, launch)
    }

    fn traits(&self, _: &Product) -> Traits {
        Traits {
            bin: Some(ProgramSearch::named("agy", "see antigravity.google")),
            measures: Measures::TOKENS,
            sandbox: Sandbox::Os,
            state_dirs: words("~/.gemini"),
            vendors: &[endpoint_vars::GOOGLE],
            ..Traits::default()
        }
    }

    async fn fill_status(&self, query: ProductEnv<'_>, status: &mut ProductStatus) -> Result<(), Failure> {
        status.version = Some(ProgramQuery::new(query)?.version().await?);
        Ok(())
    }

    async fn models(&self, query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        let listing = ProgramQuery::new(query)?.stdout(&["models"]).await?;
        Ok(named_models(listing.lines().filter_map(|line| Some(line.split_once('\t')?.0))))
    }
}

/// What agy's result says besides the answer.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RunSummary {
    conversation_id: Option<String>,
    status: Option<String>,
    usage: Option<Tokens>,
    denied_actions: Option<Vec<Denial>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    #[serde(rename = "cache_read_tokens")]
    cached_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Denial {
    action: String,
    display_name: String,
}

#[async_trait]
impl PerTurnProgram for Antigravity {
    // See `arguments`.
    const RUNS_UNCONFINED: bool = true;

    async fn run(&self, call: Invocation<'_>) -> Result<Outcome, Failure> {
        let Invocation { launch, turn, link, .. } = call;
        let args = arguments(turn, launch.authority, OsSandbox::is_available());
        let mut process = call.spawn(args, &launch.env, "")?;
        if let Some(id) = turn.thread.clone() {
            link.emit(Event::Thread { id });
        }
        let (output, mut summary) = (output(), RunSummary::default());
        let inspect = |json: &str| summary = serde_json::from_str(json).unwrap_or_default();
        let said = OutputReader::new(&output, true, link, inspect).follow(&mut process).await;
        summary.report(turn, link);

        let stderr = process.exit.stderr();
        let mut failure = failure_on_stderr(stderr, said.error.as_deref())
            .or_else(|| failure::of(&said, &output, turn))
            .or_else(|| summary.failure());
        if let Some(failure) = failure.as_mut().filter(|it| it.kind == FailureKind::NeedsLogin) {
            failure.message += "\nRun `agy` once, and sign in.";
        }
        Ok(call.finish(process, said.answer, failure).await)
    }
}

impl RunSummary {
    fn report(&mut self, turn: &Turn, link: &dyn Link) {
        let used = self.conversation_id.as_ref().filter(|id| !id.is_empty());
        if turn.thread.as_ref().zip(used).is_some_and(|(asked, used)| asked != used) {
            link.warn("agy no longer had the thread, and did this job in a new one".into());
            // This has the next prompt carry a re-brief.
            link.emit(Event::Compacted);
        }
        for Denial { action, display_name } in self.denied_actions.take().into_iter().flatten() {
            link.emit(Event::Denied { tool: action, target: display_name });
        }
        if let Some(Tokens { input_tokens, cached_input_tokens, output_tokens }) = self.usage {
            let usage = Usage { input_tokens, cached_input_tokens, output_tokens, cost_usd: None };
            link.emit(Event::Usage(usage));
        }
    }

    fn failure(&self) -> Option<Failure> {
        let status = self.status.as_ref().filter(|status| *status != "SUCCESS")?;
        Some(Failure::new(FailureKind::Error, format!("agy ended with the status {status}")))
    }
}

fn arguments(turn: &Turn, authority: Authority, is_confined: bool) -> Vec<String> {
    let pointer = turn::read_file_prompt(&turn.prompt_file);
    let mut args = vec!["-p", &pointer, "--output-format", "json", "--print-timeout", PRINT_TIMEOUT];
    // With nobody to ask, it refuses whatever its mode does not allow. So only an OS sandbox gives it a shell.
    args.extend_from_slice(match authority {
        Authority::ReadOnly => &[],
        Authority::Workspace if !is_confined => &["--mode", "accept-edits"],
        Authority::Workspace | Authority::Full => &["--dangerously-skip-permissions"],
    });
    let job_directory = turn.out_dir.parent().map(|path| path.display().to_string());
    let names_effort = |model: &String| ["-low", "-medium", "-high"].iter().any(|it| model.ends_with(it));
    let options = [
        ("--add-dir", job_directory.as_ref()),
        ("--conversation", turn.thread.as_ref()),
        ("--model", turn.tuning.model.as_ref()),
        ("--effort", turn.tuning.effort.as_ref().filter(|_| !turn.tuning.model.iter().any(names_effort))),
    ];
    args.extend(options.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten());
    args.into_iter().map(str::to_owned).collect()
}

fn output() -> OutputSpec {
    let [session, text, error] = ["conversation_id", "response", "error"].map(|path| Some(path.to_owned()));
    OutputSpec { format: Format::Json, session, text, error, model: None, session_pattern: None }
}

/// The failures that only stderr tells apart. After its own timeout it even reports success.
fn failure_on_stderr(stderr: &str, error: Option<&str>) -> Option<Failure> {
    if let Some(line) = stderr.lines().find(|line| line.starts_with("[agy] print timeout")) {
        return Some(Failure::new(FailureKind::Timeout, line));
    }
    let json = stderr.lines().rev().find_map(|line| line.strip_prefix("AGY_ERROR:"))?;
    let kind = match json_path::string(json, "status")?.as_str() {
        "RESOURCE_EXHAUSTED" => FailureKind::Quota,
        "RATE_LIMITED" => FailureKind::RateLimit,
        "UNAUTHENTICATED" => FailureKind::NeedsLogin,
        "UNAVAILABLE" | "INTERNAL" | "DEADLINE_EXCEEDED" => FailureKind::Server,
        _ => return None,
    };
    let retry_at = error.into_iter().chain([json]).find_map(|text| {
        let wait = text.split_once("esets in ")?.1.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        Some(now() + wait.parse::<jiff::SignedDuration>().ok()?.unsigned_abs())
    });
    Some(Failure { retry_at, ..Failure::new(kind, error.unwrap_or(json)) })
}

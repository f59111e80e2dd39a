//! Opening a thread, and giving it a job's settings.

use std::path::Path;

use agent_client_protocol::{
    JsonRpcRequest,
    schema::ProtocolVersion,
    v1::schema::{
        Implementation, InitializeRequest, InitializeResponse, ListSessionsRequest, ListSessionsResponse,
        LoadSessionRequest, LoadSessionResponse, McpServer, NewSessionRequest, ResumeSessionRequest,
        SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory as Category,
        SessionConfigSelectOptions, SessionId, SessionModeId, SetSessionConfigOptionRequest,
        SetSessionModeRequest,
    },
};
use laneway_core::{Failure, FailureKind, model::ModelOptions, view::Model};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use super::{failure, rpc::call};
use crate::drivers::warm::JsonPipe;

pub struct AcpSession {
    pub id: SessionId,
    offer: ThreadOptions,
}

/// What an agent says of a thread as it opens or changes it.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct ThreadOptions {
    session_id: Option<SessionId>,
    /// The list that came before config options. Gemini has only this.
    models: Option<Value>,
    settings: LoadSessionResponse,
}

impl TryFrom<Value> for ThreadOptions {
    type Error = serde_json::Error;

    fn try_from(reply: Value) -> Result<Self, Self::Error> {
        Ok(Self {
            session_id: Option::deserialize(&reply["sessionId"])?,
            models: reply.get("models").cloned(),
            settings: LoadSessionResponse::deserialize(reply)?,
        })
    }
}

/// The request that picks from the older list of models, which the crate no longer has.
#[derive(Debug, Clone, Serialize, Deserialize, JsonRpcRequest)]
#[request(method = "session/set_model", response = Value)]
#[serde(rename_all = "camelCase")]
struct SetModel {
    session_id: SessionId,
    model_id: String,
}

/// One of a setting's values.
struct SelectableOption {
    value: String,
    name: String,
    is_current: bool,
}

pub async fn initialize(pipe: &mut JsonPipe) -> Result<InitializeResponse, Failure> {
    let client = Implementation::new("laneway", env!("CARGO_PKG_VERSION"));
    let request = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
    let greeting: InitializeResponse = call(pipe, request).await?.map_err(|it| failure::of(&it))?;
    if greeting.protocol_version != ProtocolVersion::V1 {
        let message = format!("the agent speaks version {} of ACP, and not 1", greeting.protocol_version);
        return Err(Failure::new(FailureKind::Config, message));
    }
    pipe.version = greeting.agent_info.as_ref().map(|agent| agent.version.clone());
    Ok(greeting)
}

impl AcpSession {
    pub async fn create(pipe: &mut JsonPipe, cwd: &Path, servers: Vec<McpServer>) -> Result<Self, Failure> {
        let request = NewSessionRequest::new(cwd).mcp_servers(servers);
        let mut offer: ThreadOptions = call(pipe, request).await?.map_err(|it| failure::of(&it))?;
        Ok(Self { id: offer.session_id.take().unwrap_or_else(|| SessionId::new("")), offer })
    }

    pub async fn load(
        pipe: &mut JsonPipe,
        greeting: &InitializeResponse,
        thread: &str,
        cwd: &Path,
        servers: Vec<McpServer>,
    ) -> Result<Self, Failure> {
        let (id, can) = (SessionId::new(thread), &greeting.agent_capabilities);
        let reply = if can.load_session {
            call(pipe, LoadSessionRequest::new(id.clone(), cwd).mcp_servers(servers)).await?
        } else if can.session_capabilities.resume.is_some() {
            call(pipe, ResumeSessionRequest::new(id.clone(), cwd).mcp_servers(servers)).await?
        } else {
            return Err(Failure::new(FailureKind::ThreadLost, "this agent cannot load a thread"));
        };
        let mut failure = match reply {
            Ok(offer) => return Ok(Self { id, offer }),
            Err(refusal) => failure::of_loading(&refusal),
        };
        // opencode gives no reason, and a thread must not be given up on a guess.
        let can_list = can.session_capabilities.list.is_some();
        if failure.kind == FailureKind::Error && can_list && is_unlisted(pipe, &id, cwd).await? {
            failure.kind = FailureKind::ThreadLost;
        }
        Err(failure)
    }

    pub async fn set_mode(&self, pipe: &mut JsonPipe, mode: &str) -> Result<(), Failure> {
        let id = SessionModeId::new(mode);
        if self.offer.settings.modes.as_ref().is_some_and(|modes| modes.current_mode_id == id) {
            return Ok(());
        }
        let reply = call::<IgnoredAny>(pipe, SetSessionModeRequest::new(self.id.clone(), id)).await?;
        reply.map(drop).map_err(|it| failure::of_setting(&it, "mode", mode, &[]))
    }

    /// Sets the model and the effort, and gives a warning for each choice that the agent has no setting for.
    pub async fn set_options(
        &mut self,
        pipe: &mut JsonPipe,
        tuning: &ModelOptions,
    ) -> Result<Vec<String>, Failure> {
        let mut warnings = Vec::new();
        for (name, wanted) in tuning.fields() {
            let Some(wanted) = wanted else { continue };
            // The efforts on offer depend on the model, so they are looked up after it is set.
            match name {
                "model" => self.choose(pipe, &Category::Model, wanted).await?,
                "effort" if self.option(&Category::ThoughtLevel).is_some() => {
                    self.choose(pipe, &Category::ThoughtLevel, wanted).await?;
                }
                _ => warnings.push(format!("this agent has no setting for `{name}`")),
            }
        }
        Ok(warnings)
    }

    pub fn model(&self) -> Option<String> {
        self.choices(&Category::Model).into_iter().find(|it| it.is_current).map(SelectableOption::label)
    }

    /// An agent tells the efforts of its current model only.
    pub fn models(&self) -> Vec<Model> {
        let efforts =
            || self.choices(&Category::ThoughtLevel).into_iter().map(SelectableOption::label).collect();
        let model = |choice: SelectableOption| Model {
            efforts: if choice.is_current { efforts() } else { Vec::new() },
            id: choice.label(),
        };
        self.choices(&Category::Model).into_iter().map(model).collect()
    }

    async fn choose(&mut self, pipe: &mut JsonPipe, of: &Category, wanted: &str) -> Result<(), Failure> {
        let what = if *of == Category::Model { "model" } else { "effort" };
        let choices = self.choices(of);
        let named = || choices.iter().find(|it| it.name.eq_ignore_ascii_case(wanted));
        let known = choices.iter().find(|it| it.value == wanted).or_else(named);
        if known.is_some_and(|choice| choice.is_current) {
            return Ok(());
        }
        // Some agents take more than they list.
        let value = known.map_or(wanted, |choice| &choice.value).to_owned();
        let labels: Vec<_> = choices.into_iter().map(SelectableOption::label).collect();
        let refused = |error| failure::of_setting(&error, what, wanted, &labels);
        if let Some(option) = self.option(of) {
            let request = SetSessionConfigOptionRequest::new(self.id.clone(), option.id.clone(), &*value);
            let changed: ThreadOptions = call(pipe, request).await?.map_err(refused)?;
            self.offer.settings.config_options = changed.settings.config_options;
        } else {
            let request = SetModel { session_id: self.id.clone(), model_id: value.clone() };
            call::<IgnoredAny>(pipe, request).await?.map_err(refused)?;
            self.offer.models = Some(serde_json::json!({ "currentModelId": value }));
        }
        Ok(())
    }

    fn option(&self, of: &Category) -> Option<&SessionConfigOption> {
        self.offer.settings.config_options.iter().flatten().find(|it| it.category.as_ref() == Some(of))
    }

    fn choices(&self, of: &Category) -> Vec<SelectableOption> {
        let Some(SessionConfigKind::Select(select)) = self.option(of).map(|option| &option.kind) else {
            let models = self.offer.models.as_ref().filter(|_| *of == Category::Model);
            return models.map(older_choices).unwrap_or_default();
        };
        let options: Vec<_> = match &select.options {
            SessionConfigSelectOptions::Ungrouped(options) => options.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => groups.iter().flat_map(|it| &it.options).collect(),
            _ => Vec::new(),
        };
        let current = Some(&*select.current_value.0);
        options
            .into_iter()
            .map(|option| SelectableOption::new(&option.value.0, &option.name, current))
            .collect()
    }
}

impl SelectableOption {
    fn new(value: &str, name: &str, current: Option<&str>) -> Self {
        Self { value: value.into(), name: name.into(), is_current: current == Some(value) }
    }

    /// What a user would call it. Qwen and Kimi have values such as `__kimi_env_model__`.
    fn label(self) -> String {
        if self.value.starts_with(['$', '_']) { self.name } else { self.value }
    }
}

fn older_choices(models: &Value) -> Vec<SelectableOption> {
    let current = models["currentModelId"].as_str();
    let listed = models["availableModels"].as_array().into_iter().flatten();
    let mut pairs: Vec<_> = listed.filter_map(|it| it["modelId"].as_str().zip(it["name"].as_str())).collect();
    let unlisted = current.filter(|current| pairs.iter().all(|(value, _)| value != current));
    pairs.extend(unlisted.zip(unlisted));
    pairs.into_iter().map(|(value, name)| SelectableOption::new(value, name, current)).collect()
}

/// Whether the agent lists all its threads for `cwd`, and `id` is not among them.
async fn is_unlisted(pipe: &mut JsonPipe, id: &SessionId, cwd: &Path) -> Result<bool, Failure> {
    const PAGES: usize = 1000;
    let mut cursor = None;
    for _ in 0..PAGES {
        let request = ListSessionsRequest::new().cwd(cwd.to_owned()).cursor(cursor);
        match call::<ListSessionsResponse>(pipe, request).await? {
            Ok(page) if page.sessions.iter().all(|it| it.session_id != *id) => match page.next_cursor {
                Some(next) => cursor = Some(next),
                None => return Ok(true),
            },
            _ => break,
        }
    }
    Ok(false)
}

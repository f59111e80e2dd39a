//! Kimi Code loads a project's instructions and skills anywhere, and the rest where it is trusted.

use std::path::Path;

use laneway_core::{Failure, model::Vars};

use super::{ProjectLocation, ProjectSettingsLoader, StartOptions, json, path_from, server_names, top_of};
use crate::{paths, toolchains::read_toml};

const TRUST: &str = "KIMI_CODE_TRUST_WORKSPACE";

pub struct Kimi;

impl ProjectSettingsLoader for Kimi {
    fn trusts(&self, directory: &Path, env: &Vars) -> bool {
        let home = path_from(env, "KIMI_CODE_HOME", "~/.kimi-code");
        let is_here = |root: &str| [directory, top_of(directory)].contains(&Path::new(root));
        read_toml(&home.join("config.toml"), &["workspace", "require_trust"]).as_bool() == Some(false)
            || paths::entries(&home.join("workspace-trust"))
                .any(|it| json(&it)["root"].as_str().is_some_and(is_here))
    }

    fn trusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let servers = server_names(&place.files_named(&[".mcp.json", ".kimi-code/mcp.json"]));
        Ok(StartOptions { servers, ..StartOptions::with_env(TRUST, 1) })
    }

    fn untrusted(&self, _: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        Ok(StartOptions::with_env(TRUST, 0))
    }
}

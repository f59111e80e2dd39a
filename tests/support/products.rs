//! Every real product that can be installed, pointed at the scripted model with a dummy key.

#![allow(dead_code, reason = "each test uses a part of it")]

use std::process::Command;

use serde_json::{Value, json};

use crate::agents::{Agents, PASS_ENV, write};

/// Their ids. All but Codex's are the names of their programs.
pub const PRODUCTS: [&str; 9] =
    ["claude", "gpt", "gemini", "qwen", "opencode", "copilot", "kimi", "goose", "aider"];
const KEYS: [&str; 4] =
    ["GEMINI_API_KEY", "OPENAI_API_KEY", "COPILOT_PROVIDER_API_KEY", "KIMI_MODEL_API_KEY"];

/// Sets `product` up as its user would have, and gives the config in which it is the only one.
pub fn set_up(agents: &mut Agents, product: &str) -> Value {
    let (url, v1) = (agents.url.clone(), format!("{}/v1", agents.url));
    let mut quiet = json!({
        "general": { "enableAutoUpdate": false },
        "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false },
    });
    let env = match product {
        "gemini" => {
            quiet["security"] = json!({ "auth": { "selectedType": "gemini-api-key" } });
            write(&agents.home.join(".gemini/settings.json"), &quiet.to_string());
            json!({ "GEMINI_API_KEY": "dummy-key", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_MODEL": "mock-a" })
        }
        "qwen" => {
            quiet["memory"] = json!({ "enableManagedAutoMemory": false, "enableManagedAutoDream": false });
            quiet["model"] = json!({ "generationConfig": { "modalities": { "image": true } } });
            let second = json!({ "id": "mock-b", "baseUrl": v1, "envKey": "OPENAI_API_KEY" });
            quiet["modelProviders"] = json!({ "openai": [second] });
            write(&agents.home.join(".qwen/settings.json"), &quiet.to_string());
            json!({ "OPENAI_API_KEY": "dummy-key", "OPENAI_BASE_URL": v1, "OPENAI_MODEL": "mock-a" })
        }
        "opencode" => {
            let provider = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": { "baseURL": v1, "apiKey": "dummy-key" },
                "models": { "mock-a": { "modalities": { "input": ["text", "image"], "output": ["text"] } }, "mock-b": {} },
            });
            let config = json!({ "provider": { "mock": provider }, "model": "mock/mock-a", "enabled_providers": ["mock"] });
            write(&agents.home.join(".config/opencode/opencode.json"), &config.to_string());
            json!({
                "OPENCODE_DISABLE_AUTOUPDATE": "1",
                "OPENCODE_DISABLE_MODELS_FETCH": "1",
                "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
                "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
                // It fetches its plugin library at each start.
                "npm_config_registry": url,
            })
        }
        "copilot" => json!({
            "COPILOT_PROVIDER_API_KEY": "dummy-key",
            "COPILOT_PROVIDER_BASE_URL": v1,
            "COPILOT_MODEL": "mock-a",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }),
        "kimi" => {
            let second = format!(
                "providers.mock = {{ type = 'openai', base_url = '{v1}', api_key = 'dummy-key' }}\n\
                 models.mock-b = {{ provider = 'mock', model = 'mock-b', max_context_size = 200000 }}\n"
            );
            write(&agents.home.join(".kimi-code/config.toml"), &second);
            json!({
                "KIMI_MODEL_API_KEY": "dummy-key",
                "KIMI_MODEL_BASE_URL": v1,
                "KIMI_MODEL_NAME": "mock-a",
                "KIMI_MODEL_PROVIDER_TYPE": "openai",
                "KIMI_DISABLE_TELEMETRY": "1",
                "KIMI_CODE_NO_AUTO_UPDATE": "1",
            })
        }
        "goose" => json!({
            "OPENAI_API_KEY": "dummy-key",
            "OPENAI_HOST": url,
            "GOOSE_PROVIDER": "openai",
            "GOOSE_MODEL": "gpt-4o",
            "GOOSE_TELEMETRY_OFF": "1",
            "GOOSE_DISABLE_KEYRING": "1",
        }),
        "aider" => {
            // Without this file it fetches a price list.
            write(&agents.home.join(".aider/caches/model_prices_and_context_window.json"), r#"{"none":{}}"#);
            json!({
                "OPENAI_API_KEY": "dummy-key",
                "OPENAI_API_BASE": v1,
                "AIDER_MODEL": "openai/mock-a",
                "AIDER_MAX_CHAT_HISTORY_TOKENS": "100000",
                "AIDER_ANALYTICS": "false",
                "AIDER_CHECK_UPDATE": "false",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            })
        }
        _ => json!({}),
    };
    for (name, value) in env.as_object().into_iter().flatten() {
        agents.set(name, value.as_str().unwrap_or_default());
    }
    let passed = [&PASS_ENV[..], &KEYS].concat();
    let worker = |id: &str| (id.to_owned(), json!({ "enabled": id == product, "passEnv": passed }));
    json!({ "workers": Value::Object(PRODUCTS.into_iter().map(worker).collect()) })
}

/// The product's own program, with nothing but the scratch environment.
pub fn command(agents: &Agents, product: &str) -> Command {
    let mut command = Command::new(if product == "gpt" { "codex" } else { product });
    command.env_clear().envs(&agents.env);
    command
}

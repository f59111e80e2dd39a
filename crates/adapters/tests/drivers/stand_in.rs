//! Shell scripts as products.

use std::{fs, path::Path};

use laneway_core::model::{Product, Vars};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::lane::Lane;

/// The product `fig`, from its recipe.
pub fn product(recipe: &Value) -> Product {
    let config = json!({ "products": { "fig": recipe } });
    let config = laneway_adapters::config::parse(Path::new("config.json"), &config, &[]);
    config.unwrap().find_product("fig").unwrap().clone()
}

/// A lane of the product that `describe` gives for the file that holds `script`.
pub fn script_lane(script: &str, describe: impl FnOnce(&Path) -> Value) -> (TempDir, Lane) {
    let root = tempfile::tempdir().unwrap();
    let file = root.path().join("script");
    fs::write(&file, script).unwrap();
    let lane = Lane::new(root.path(), product(&describe(&file)), env());
    (root, lane)
}

/// A lane whose recipe runs `script`, with the prompt on stdin and a thread to resume as `$1`.
pub fn recipe_lane(format: &str, script: &str) -> (TempDir, Lane) {
    script_lane(script, |file| {
        json!({
            "bin": { "names": ["sh"] },
            "args": { "base": [file], "resume": ["{session}"] },
            "stdin": true,
            "output": {
                "format": format, "session": "id", "text": "out.0.text", "error": "error", "model": "model",
                "sessionPattern": "session: (\\S+)",
            },
        })
    })
}

pub fn env() -> Vars {
    Vars::from_iter([("PATH", std::env::var("PATH").unwrap())])
}

/// A line of JSON that has `text` where the recipe looks for the answer.
pub fn answer_line(text: &str) -> String {
    json!({ "out": [{ "text": text }] }).to_string()
}

//! A product described as data: how to find its program, call it and read its output.

use std::collections::BTreeMap;

use laneway_core::{
    base::text,
    model::{ProgramSearch, Turn, turn},
};
use regress::Regex;
use serde::{Deserialize, Serialize};

use crate::{
    config::Node,
    drivers::{
        command::output::{Format, OutputSpec, Pattern},
        locate,
    },
};

/// One entry of the config's `products`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    pub bin: ProgramSearch,
    /// The argument templates that are present, in command-line order.
    pub args: Vec<(Section, Vec<String>)>,
    /// Whether the prompt goes to stdin. Otherwise `{prompt}` points at its file.
    pub stdin: bool,
    pub output: OutputSpec,
    pub models: Option<Models>,
    /// Where the recipe keeps its own state, and so may write although it is confined.
    #[serde(default)]
    pub state: Vec<String>,
    /// The arguments that open a thread for a person. Its id follows them.
    #[serde(default)]
    pub attach: Vec<String>,
}

/// The parts of the command line, in their order. Each is left out as a whole when a value for it is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Section {
    Base,
    Cwd,
    Resume,
    Model,
    Effort,
    Speed,
    Images,
    Prompt,
    Extra,
}

/// How to list a product's models.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Models {
    /// The arguments that make the program print them.
    pub command: Vec<String>,
    /// Whether the program prints JSON rather than one on each line.
    pub json: bool,
    /// The dotted path of the array in that JSON.
    pub path: Option<String>,
    /// Finds the name in a line, instead of its first tab-separated field.
    pub pattern: Option<Pattern>,
}

impl Recipe {
    /// The arguments for one turn. Values are put in once, and never read as templates themselves.
    pub fn command_line(&self, turn: &Turn) -> Vec<String> {
        let value = |name: &str, image: Option<usize>| match name {
            "prompt" => Some(turn::read_file_prompt(&turn.prompt_file)),
            "session" => turn.thread.clone(),
            "model" => turn.tuning.model.clone(),
            "effort" => turn.tuning.effort.clone(),
            "speed" => turn.tuning.speed.clone(),
            "cwd" => Some(turn.cwd.display().to_string()),
            "timeout" => turn.timeout.map(|timeout| timeout.as_secs().div_ceil(60).max(1).to_string()),
            "image" => image.map(|index| turn.options.images[index].display().to_string()),
            _ => image.map(|index| index.to_string()),
        };
        let expand = |templates: &[String], image| -> Vec<String> {
            let argument = |template: &String| -> Option<String> {
                let fill = |(text, name): (&str, Option<&str>)| {
                    Some(text.to_owned() + &name.map_or(Some(String::new()), |name| value(name, image))?)
                };
                pieces(template).map(fill).collect()
            };
            templates.iter().map(argument).collect::<Option<_>>().unwrap_or_default()
        };
        let sections = self.args.iter().flat_map(|(section, templates)| match section {
            Section::Images => {
                (0..turn.options.images.len()).flat_map(|index| expand(templates, Some(index))).collect()
            }
            _ if section.required_placeholder().is_some_and(|name| value(name, None).is_none()) => Vec::new(),
            _ => expand(templates, None),
        });
        sections.collect()
    }

    /// Whether the recipe's command line can name a thread to continue.
    pub fn resumes(&self) -> bool {
        uses(&self.args, "session") || self.args.iter().any(|(section, _)| *section == Section::Resume)
    }
}

impl Section {
    /// The value without which the section is left out, even if it has no placeholder.
    fn required_placeholder(self) -> Option<&'static str> {
        match self {
            Self::Resume => Some("session"),
            Self::Model => Some("model"),
            Self::Effort => Some("effort"),
            Self::Speed => Some("speed"),
            _ => None,
        }
    }

    fn placeholders(self) -> &'static [&'static str] {
        const ALL: &[&str] =
            &["prompt", "cwd", "timeout", "session", "model", "effort", "speed", "image", "index"];
        match self {
            Self::Base | Self::Extra => &ALL[..3],
            Self::Images => ALL,
            _ => &ALL[..7],
        }
    }
}

/// Splits a template into literal texts, each with the placeholder that follows it. Braces around anything but a
/// word, as in JSON, are literal.
fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    template.split_inclusive('}').map(|part| {
        let (before, name) =
            part.strip_suffix('}').and_then(|part| part.rsplit_once('{')).unwrap_or_default();
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        if is_word { (before, Some(name)) } else { (part, None) }
    })
}

fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).filter_map(|(_, name)| name)
}

fn uses(args: &[(Section, Vec<String>)], placeholder: &str) -> bool {
    let templates = args.iter().flat_map(|(_, templates)| templates);
    templates.flat_map(|template| placeholders(template)).any(|name| name == placeholder)
}

/// Reads an entry of `products`.
pub(super) fn recipe(node: &Node) -> Recipe {
    let stdin = node.get("stdin").flag().unwrap_or(false);
    Recipe {
        bin: locate::parse_search(node.get("bin").required()),
        args: args(&node.get("args"), stdin),
        stdin,
        output: output(&node.get("output")),
        models: models(&node.get("models")),
        state: state(&node.get("state").get("dir")),
        attach: node.get("attach").strings(),
    }
}

fn state(node: &Node) -> Vec<String> {
    let paths = if node.value.is_array() { node.strings() } else { node.text().into_iter().collect() };
    let is_anchored =
        |path: &String| path.starts_with(['~', '$', '%', '/', '\\']) || path.get(1..2) == Some(":");
    if !paths.iter().all(is_anchored) {
        node.mistake("must be absolute, or start with `~` or a variable");
    }
    paths
}

fn args(node: &Node, stdin: bool) -> Vec<(Section, Vec<String>)> {
    let known = |(key, node): (&str, _)| Some((serde_json::from_value(key.into()).ok()?, node));
    let sections: BTreeMap<Section, Node> = node.members().into_iter().filter_map(known).collect();
    let read = |(section, node): (Section, Node)| {
        let templates = node.non_empty_strings();
        let allowed = section.placeholders();
        for name in templates.iter().flat_map(|t| placeholders(t)).filter(|name| !allowed.contains(name)) {
            let allowed = text::listed(allowed.iter().map(|name| format!("{{{name}}}")));
            node.mistake(format!("cannot use {{{name}}}; it may use {allowed}"));
        }
        (!templates.is_empty()).then_some((section, templates))
    };
    let args: Vec<_> = sections.into_iter().filter_map(read).collect();
    if !stdin && !uses(&args, "prompt") {
        node.mistake("must use {prompt} at least once, unless the recipe has `\"stdin\": true`");
    }
    args
}

fn output(node: &Node) -> OutputSpec {
    let formats = [("json", Format::Json), ("jsonl", Format::Jsonl), ("text", Format::Text)];
    let [session, text, error, model] = ["session", "text", "error", "model"].map(|key| node.get(key).text());
    let format = node.get("format").choice(&formats).unwrap_or(Format::Json);
    OutputSpec { format, session, text, error, model, session_pattern: pattern(&node.get("sessionPattern")) }
}

fn models(node: &Node) -> Option<Models> {
    node.is_set().then(|| Models {
        command: node.get("command").required().non_empty_strings(),
        json: node.get("format").choice(&[("lines", false), ("json", true)]).unwrap_or(false),
        path: node.get("path").text(),
        pattern: pattern(&node.get("pattern")),
    })
}

fn pattern(node: &Node) -> Option<Pattern> {
    let source = node.raw_string()?;
    // With an empty alternative it matches anything, and the match tells how many groups there are.
    match Regex::new(&source).and_then(|_| Regex::new(&format!("{source}|"))) {
        Err(error) => node.mistake(format!("is not a regular expression: {error}")),
        Ok(regex) if regex.find("").is_none_or(|found| found.captures.is_empty()) => {
            node.mistake("needs a capture group, as in `id: (\\S+)`");
        }
        Ok(_) => {}
    }
    Some(Pattern(source))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use laneway_core::model::ModelOptions;
    use serde_json::{Value, json};

    use super::*;
    use crate::drivers::{registry::settings_of, warm::replay};

    fn command_line(args: Value, edit: impl FnOnce(&mut Turn)) -> Vec<String> {
        let config =
            json!({ "products": { "fig": { "bin": { "names": ["fig"] }, "stdin": true, "args": args } } });
        let config = crate::config::parse("config.json".as_ref(), &config, &[]).unwrap();
        let mut turn = replay::turn();
        edit(&mut turn);
        settings_of::<Recipe>(config.find_product("fig").unwrap()).unwrap().command_line(&turn)
    }

    #[test]
    fn sections_come_in_order_and_drop_whole() {
        let args = json!({
            "extra": ["--json", 2, "{\"a\":{}}"],
            "images": ["--img{index}", "{image}"],
            "effort": ["--think"],
            "model": ["--model={model}"],
            "resume": ["--continue"],
            "cwd": ["--limit", "{timeout}m"],
            "base": ["run"],
        });
        assert_eq!(command_line(args.clone(), |_| {}), ["run", "--json", "2", "{\"a\":{}}"]);
        let full = command_line(args, |turn| {
            turn.thread = Some("t".into());
            turn.tuning =
                ModelOptions { model: Some("{cwd}".into()), effort: Some("high".into()), speed: None };
            turn.options.images = vec!["a.png".into(), "b.png".into()];
            turn.timeout = Some(Duration::from_secs(90));
        });
        let expected =
            "run --limit 2m --continue --model={cwd} --think --img0 a.png --img1 b.png --json 2 {\"a\":{}}";
        assert_eq!(full.join(" "), expected);
    }
}

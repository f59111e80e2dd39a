//! A product described as data: how to find its program, call it and read its output.

use regress::Regex;
use serde::{Deserialize, Serialize};

use super::reader::Node;
use crate::{base::text, model::turn::Turn};

/// One entry of the config's `products`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// How to find the program.
    pub bin: Bin,
    /// The argument templates that are present, in command-line order.
    pub args: Vec<(Section, Vec<String>)>,
    /// Whether the prompt goes to stdin. Otherwise `{prompt}` points at its file.
    pub stdin: bool,
    /// How to read stdout.
    pub output: Output,
    /// How to list its models.
    pub models: Option<Models>,
    /// Where the recipe keeps its own state, and so may write although it is confined.
    #[serde(default)]
    pub state: Vec<String>,
    /// The arguments that open a thread for a person. Its id follows them.
    #[serde(default)]
    pub attach: Vec<String>,
}

/// How to find a program.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bin {
    /// Names to look for on `PATH`, in order.
    pub names: Vec<String>,
    /// Directories to search first. The newest match wins.
    pub roots: Vec<String>,
    /// The file name to look for under the roots.
    pub file: String,
    /// How many levels of folders below a root to search.
    pub depth: usize,
    /// How to install it.
    pub hint: Option<String>,
}

/// A part of the command line that is left out as a whole when a value for it is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each is the config key of the same name")]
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

/// How to read a program's stdout. The fields are dotted paths into its JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// Its shape.
    pub format: Format,
    /// The thread's id.
    pub session: Option<String>,
    /// The answer.
    pub text: Option<String>,
    /// A failure's message.
    pub error: Option<String>,
    /// The model that answered.
    pub model: Option<String>,
    /// Finds the thread's id in plain text.
    pub session_pattern: Option<Pattern>,
}

/// The shapes of stdout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// One JSON value: all of stdout, or else the last line that parses.
    Json,
    /// A JSON value on each line. The last non-empty value of each field counts.
    Jsonl,
    /// All of it is the answer.
    Text,
}

/// How to list a product's models.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Models {
    /// The arguments that make the program print them.
    pub command: Vec<String>,
    /// Whether it prints JSON rather than one on each line.
    pub json: bool,
    /// The dotted path of the array in that JSON.
    pub path: Option<String>,
    /// Finds the name in a line, instead of its first tab-separated field.
    pub pattern: Option<Pattern>,
}

/// A JavaScript regular expression with a capture group, matched without regard to case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern(String);

const SECTIONS: [(&str, Section); 9] = [
    ("base", Section::Base),
    ("cwd", Section::Cwd),
    ("resume", Section::Resume),
    ("model", Section::Model),
    ("effort", Section::Effort),
    ("speed", Section::Speed),
    ("images", Section::Images),
    ("prompt", Section::Prompt),
    ("extra", Section::Extra),
];

impl Recipe {
    /// The arguments for one turn. Values are put in once, and never read as templates themselves.
    pub fn command_line(&self, turn: &Turn) -> Vec<String> {
        let value = |name: &str, image: Option<usize>| match name {
            "prompt" => Some(crate::model::turn::pointer(&turn.prompt_file)),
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
                let pieces = pieces(template).map(|piece| match piece {
                    Piece::Literal(text) => Some(text.to_owned()),
                    Piece::Placeholder(name) => value(name, image),
                });
                pieces.collect()
            };
            templates.iter().map(argument).collect::<Option<_>>().unwrap_or_default()
        };
        let sections = self.args.iter().flat_map(|(section, templates)| match section {
            Section::Images => {
                (0..turn.options.images.len()).flat_map(|index| expand(templates, Some(index))).collect()
            }
            _ if section.subject().is_some_and(|name| value(name, None).is_none()) => Vec::new(),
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
    /// The value without which it is left out, even if it has no placeholder.
    fn subject(self) -> Option<&'static str> {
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

impl Pattern {
    /// What its first group matches in `text`.
    pub fn capture<'a>(&self, text: &'a str) -> Option<&'a str> {
        text.get(Regex::with_flags(&self.0, "i").ok()?.find(text)?.group(1)?)
    }
}

enum Piece<'a> {
    Literal(&'a str),
    Placeholder(&'a str),
}

/// Splits a template. Braces around anything but a word, as in JSON, are literal.
fn pieces(template: &str) -> impl Iterator<Item = Piece<'_>> {
    let split = template.split_inclusive('}').map(|part| {
        let (before, name) =
            part.strip_suffix('}').and_then(|part| part.rsplit_once('{')).unwrap_or_default();
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        if is_word { (before, Some(name)) } else { (part, None) }
    });
    split.flat_map(|(text, name)| [Piece::Literal(text)].into_iter().chain(name.map(Piece::Placeholder)))
}

fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).filter_map(|piece| match piece {
        Piece::Placeholder(name) => Some(name),
        Piece::Literal(_) => None,
    })
}

fn uses(args: &[(Section, Vec<String>)], placeholder: &str) -> bool {
    let templates = args.iter().flat_map(|(_, templates)| templates);
    templates.flat_map(|template| placeholders(template)).any(|name| name == placeholder)
}

/// Reads an entry of `products`.
pub(super) fn recipe(node: &Node) -> Recipe {
    node.only(&["enabled", "label", "tool", "bin", "args", "stdin", "output", "models", "state", "attach"]);
    let stdin = node.get("stdin").flag().unwrap_or(false);
    Recipe {
        bin: bin(node.get("bin").required()),
        args: args(&node.get("args"), stdin),
        stdin,
        output: output(&node.get("output")),
        models: models(&node.get("models")),
        state: state(&node.get("state").only(&["dir"]).get("dir")),
        attach: node.get("attach").words(),
    }
}

fn state(node: &Node) -> Vec<String> {
    let paths = if node.json().is_array() { node.words() } else { node.text().into_iter().collect() };
    let is_anchored =
        |path: &String| path.starts_with(['~', '$', '%', '/', '\\']) || path.get(1..2) == Some(":");
    if !paths.iter().all(is_anchored) {
        node.mistake("must be absolute, or start with `~` or a variable");
    }
    paths
}

pub(super) fn bin(node: &Node) -> Bin {
    node.only(&["names", "roots", "file", "depth", "hint"]);
    let names = if node.is_set() { node.get("names").required().some_words() } else { Vec::new() };
    if names.iter().any(|name| name.is_empty() || name.contains(['/', '\\'])) {
        node.get("names")
            .mistake("must be bare file names; put a path in `roots` or in the worker's `cliPath`");
    }
    Bin {
        file: node.get("file").text().or_else(|| names.first().cloned()).unwrap_or_default(),
        names,
        roots: node.get("roots").words(),
        depth: node.get("depth").count(0..=8).unwrap_or(1),
        hint: node.get("hint").text(),
    }
}

fn args(node: &Node, stdin: bool) -> Vec<(Section, Vec<String>)> {
    let present: Vec<_> = node.members().into_iter().map(|(key, _)| key).collect();
    let section = |&(key, section): &(&str, Section)| {
        let templates = node.get(key).some_words();
        let allowed = section.placeholders();
        for name in templates.iter().flat_map(|t| placeholders(t)).filter(|name| !allowed.contains(name)) {
            let allowed = text::listed(allowed.iter().map(|name| format!("{{{name}}}")));
            node.get(key).mistake(format!("cannot use {{{name}}}; it may use {allowed}"));
        }
        (!templates.is_empty()).then_some((section, templates))
    };
    let args: Vec<_> = SECTIONS.iter().filter(|(key, _)| present.contains(key)).filter_map(section).collect();
    if !stdin && !uses(&args, "prompt") {
        node.mistake("must use {prompt} at least once, unless the recipe has `\"stdin\": true`");
    }
    args
}

fn output(node: &Node) -> Output {
    node.only(&["format", "session", "text", "error", "model", "sessionPattern"]);
    let formats = [("json", Format::Json), ("jsonl", Format::Jsonl), ("text", Format::Text)];
    let [session, text, error, model] = ["session", "text", "error", "model"].map(|key| node.get(key).text());
    let format = node.get("format").choice(&formats).unwrap_or(Format::Json);
    Output { format, session, text, error, model, session_pattern: pattern(&node.get("sessionPattern")) }
}

fn models(node: &Node) -> Option<Models> {
    node.only(&["command", "format", "path", "pattern"]).is_set().then(|| Models {
        command: node.get("command").required().some_words(),
        json: node.get("format").choice(&[("lines", false), ("json", true)]).unwrap_or(false),
        path: node.get("path").text(),
        pattern: pattern(&node.get("pattern")),
    })
}

fn pattern(node: &Node) -> Option<Pattern> {
    let source = node.word()?;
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

//! A tool call in words. Many products give its input as JSON, which the log may have cut short.

use laneway_core::base::text::listed;
use serde_json::Value;

/// The fields that say what a call is about, the most telling first.
const SUBJECTS: [&str; 14] = [
    "command",
    "cmd",
    "file_path",
    "filePath",
    "notebook_path",
    "pattern",
    "path",
    "url",
    "query",
    "description",
    "question",
    "message",
    "text",
    "prompt",
];

/// The tool's name, and its command or path.
pub(super) fn describe(name: &str, input: &str) -> String {
    format!("{name} {}", subject(input)).trim_end().to_owned()
}

/// What a call with this `input` is about. An input that is no JSON object stays as it is.
pub(super) fn subject(input: &str) -> String {
    let Some(fields) = input.trim_start().strip_prefix('{') else { return input.into() };
    match serde_json::from_str::<Value>(input) {
        Ok(input) => words(&input),
        Err(_) if fields.trim_start().starts_with('"') => {
            SUBJECTS.iter().find_map(|field| field_of_cut(input, field)).unwrap_or_default()
        }
        // A shell's group of commands starts with a brace too.
        Err(_) => input.into(),
    }
}

fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(words).collect::<Vec<_>>().join(" ")
        }
        Value::Array(items) => listed(items.iter().map(words)),
        Value::Object(fields) => match SUBJECTS.iter().find_map(|field| fields.get(*field)) {
            Some(subject) => words(subject),
            None => listed(fields.iter().map(|(name, value)| format!("{name}: {}", words(value)))),
        },
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// As much of a text `field` as is left in `json`, whose middle is missing.
fn field_of_cut(json: &str, field: &str) -> Option<String> {
    let value = json.split_once(&format!("\"{field}\":"))?.1.trim_start();
    let read = |text: &str| serde_json::Deserializer::from_str(text).into_iter::<String>().next()?.ok();
    // The note of the cut starts on a new line, and may follow half of an escape.
    let before_cut = value.lines().next()?;
    let closed = |start: &str| read(&format!("{start}…\""));
    read(value).or_else(|| closed(before_cut)).or_else(|| closed(before_cut.rsplit_once('\\')?.0))
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn a_call_shows_its_command_or_path_and_no_json() {
        for (input, expected) in [
            (r#"{"command":"cargo test \"a b\"","description":"Test"}"#, "T cargo test \"a b\""),
            (r#"{"content":"x","file_path":"/src/泳道.rs"}"#, "T /src/泳道.rs"),
            (r#"{"command":["sh","-c","ls"]}"#, "T sh -c ls"),
            (r#"{"todos":[{"content":"a","done":false}]}"#, "T todos: content: a, done: false"),
            ("{}", "T"),
            ("{\"file_path\": \"a.rs\",\"content\":\"fn\n[… 9 bytes cut …]\n}\"}", "T a.rs"),
            ("{\"command\":\"echo a\\\n[… 9 bytes cut …]\nb\"}", "T echo a…"),
            ("{ make; make test; } >log", "T { make; make test; } >log"),
            ("[ -e fixed ]", "T [ -e fixed ]"),
        ] {
            assert_eq!(describe("T", input), expected, "{input}");
        }
    }
}

//! The rules of the source's layout: core's folders import one way, and no handler commits.

#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

/// Core's folders. Each may import from those before it.
const LAYERS: [&str; 9] = ["base", "model", "job", "view", "rules", "prompt", "ports", "records", "api"];

#[test]
fn no_folder_imports_from_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let names = root_names(&fs::read_to_string(root.join("lib.rs")).unwrap());
    let mut mistakes = Vec::new();
    for file in rust_files(&root) {
        let relative = file.strip_prefix(&root).unwrap();
        if relative != Path::new("lib.rs") {
            let found = wrong_imports(relative, &fs::read_to_string(&file).unwrap(), &names);
            mistakes.extend(found.iter().map(|path| format!("{} uses {path}", relative.display())));
        }
    }
    assert!(mistakes.is_empty(), "the order is {LAYERS:?}, but:\n{}", mistakes.join("\n"));
}

#[test]
fn no_handler_commits() {
    for file in rust_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../actors/src/handlers")) {
        let source = fs::read_to_string(&file).unwrap();
        assert!(!has_commit(&source), "{} commits; ask the actor that owns the record", file.display());
    }
}

#[test]
fn an_import_is_found_however_it_is_written() {
    for (source, expected) in [
        ("use crate::rules::queue::Queue;", "crate::rules::queue::Queue"),
        ("use crate::view::JobView as View;", "crate::view::JobView"),
        ("use crate::{base::{a::{B, C}, D}, {Error, api::{self}}, model::E};", "crate::api"),
        ("use {std::fmt, crate::{ports::*}};", "crate::ports::*"),
        ("use crate::Job;", "crate::Job"),
        ("use crate::*;", "crate::*"),
        ("use crate as root;", "crate"),
        ("use super::super::super::job::State;", "crate::job::State"),
        ("use super::{Route, super::super::{Job}};", "crate::Job"),
        ("mod inner { use super::super::super::super::Job; }", "crate::Job"),
        ("fn f<'a>(_: &'a str) { g('\"', '\\''); crate::api::f::<u8>() }", "crate::api::f"),
        ("macro_rules! m { () => { $crate::records::Records } }", "crate::records::Records"),
        ("#[serde(with = \"crate::view::short\")] struct S;", "crate::view::short"),
        ("#[cfg(test)] mod tests { fn f() { '}'; \"{\"; } } use crate::Job;", "crate::Job"),
    ] {
        assert_eq!(check(source), [expected], "{source}");
    }
}

#[test]
fn earlier_folders_comments_texts_and_test_modules_are_no_mistakes() {
    for source in [
        "use crate::{Error, Status, base::text, model::{Task, task::Task}};",
        "use super::super::task::Task; pub(crate) fn f() {} pub(super) fn g() {}",
        "/// See [`crate::Job`].\n/* /* crate::api */ crate::api */ fn f() {}",
        r##"const A: &str = "a \" crate::Job"; const B: &str = r#"a " crate::Job"#;"##,
        "#[cfg(test)]\nmod tests { mod deeper {} use crate::Job; }",
    ] {
        assert_eq!(check(source), [""; 0], "{source}");
    }
}

#[test]
fn a_commit_is_told_from_the_mention_of_one() {
    assert!(has_commit("batch\n.commit().await") && has_commit("batches.map(Batch::commit)"));
    assert!(!has_commit("// It calls no commit().\nlet base = snapshot.commit;"));
}

/// The wrong imports of `source`, as a file two folders deep in `model`.
fn check(source: &str) -> Vec<String> {
    let names = root_names("pub use self::{base::error::Error, job::Job, model::{status::Status}};");
    wrong_imports(Path::new("model/ladder/choice.rs"), source, &names)
}

/// The paths in `source` that lead to a later folder than that of `file`, or to no known one.
fn wrong_imports(file: &Path, source: &str, root_names: &BTreeMap<String, String>) -> Vec<String> {
    let stem = file.with_extension("");
    let parts = stem.iter().map(|part| part.to_str().unwrap().to_owned());
    let module: Vec<_> = parts.filter(|part| part != "mod").collect();
    let layer_of = |name: &String| {
        let folder = root_names.get(name).unwrap_or(name);
        LAYERS.iter().position(|layer| layer == folder)
    };
    let own = layer_of(&module[0]).unwrap_or_else(|| panic!("{} is in no layer", file.display()));
    let is_wrong = |path: &Vec<String>| path.first().and_then(layer_of).is_none_or(|layer| layer > own);
    let show = |path: Vec<String>| [vec!["crate".to_owned()], path].concat().join("::");
    paths(source, module).into_iter().filter(is_wrong).map(show).collect()
}

/// The folder of each name that `lib.rs` exports.
fn root_names(lib: &str) -> BTreeMap<String, String> {
    paths(lib, Vec::new()).iter().filter_map(|path| Some((path.last()?.clone(), path[0].clone()))).collect()
}

fn has_commit(source: &str) -> bool {
    tokens(source).windows(3).any(|near| matches!(near, [_, "commit", "("] | ["::", "commit", _]))
}

/// Every path in the source of `module` that starts inside the crate, as seen from the crate's root.
fn paths(source: &str, mut module: Vec<String>) -> Vec<Vec<String>> {
    let (tokens, mut found) = (tokens(source), Vec::new());
    let mut rest = &tokens[..];
    // For each open brace, whether it is that of an inline module.
    let mut braces = Vec::new();
    loop {
        rest = match rest {
            [] => return found,
            ["#", "[", "cfg", "(", "test", ")", "]", "mod", _, "{", after @ ..] => after_block(after),
            ["mod", name, "{", after @ ..] => {
                module.push((*name).to_owned());
                braces.push(true);
                after
            }
            ["{", after @ ..] => {
                braces.push(false);
                after
            }
            ["}", after @ ..] => {
                if braces.pop().unwrap() {
                    module.pop();
                }
                after
            }
            ["crate" | "super" | "self", "::", ..] | ["crate" | "super", "as", ..] => {
                read_tree(rest, module.clone(), &mut found)
            }
            [_, after @ ..] => after,
        }
    }
}

/// Adds to `found` the paths of the `use` tree that `tokens` start with, which goes on from `path`. Gives the tokens
/// that follow it.
fn read_tree<'a>(
    tokens: &'a [&'a str],
    mut path: Vec<String>,
    found: &mut Vec<Vec<String>>,
) -> &'a [&'a str] {
    let (first, mut rest) = tokens.split_first().unwrap();
    match *first {
        "{" => loop {
            rest = match rest {
                ["}", after @ ..] => return after,
                [",", after @ ..] | ["as", _, after @ ..] => after,
                _ => read_tree(rest, path.clone(), found),
            }
        },
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.to_owned()),
    }
    match rest {
        ["::", next, ..] if *next != "<" => read_tree(&rest[1..], path, found),
        _ => {
            found.push(path);
            rest
        }
    }
}

/// The tokens after the brace that closes the block which `tokens` start inside.
fn after_block<'a>(mut tokens: &'a [&'a str]) -> &'a [&'a str] {
    loop {
        tokens = match tokens.split_first().unwrap() {
            (&"}", after) => return after,
            (&"{", after) => after_block(after),
            (_, after) => after,
        }
    }
}

/// The words and signs of `source`, without its comments and literals.
fn tokens(source: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut found, mut rest) = (Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = if let Some(length) = comment_length(rest).or_else(|| literal_length(rest)) {
            // An attribute can name a function in a string.
            if rest.starts_with("\"crate::") || rest.starts_with("\"super::") {
                found.extend(tokens(&rest[1..length - 1]));
            }
            length
        } else {
            let length = match first {
                _ if is_in_word(first) => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
                _ if rest.starts_with("::") => 2,
                _ => first.len_utf8(),
            };
            found.push(&rest[..length]);
            length
        };
        rest = rest[length..].trim_start();
    }
    found
}

/// The length of the comment that `text` starts with, if it starts with one.
fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let mut rest = text.strip_prefix("/*")?;
    while !rest.starts_with("*/") {
        let nested = if rest.starts_with("/*") { comment_length(rest) } else { None };
        rest = &rest[nested.unwrap_or(rest.chars().next()?.len_utf8())..];
    }
    Some(text.len() - rest.len() + 2)
}

/// The length of the string or character that `text` starts with, if it starts with one.
fn literal_length(text: &str) -> Option<usize> {
    if let Some(raw) = text.strip_prefix('r').or_else(|| text.strip_prefix("br")) {
        let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()];
        let (_, after) = raw[hashes.len()..].strip_prefix('"')?.split_once(&format!("\"{hashes}"))?;
        return Some(text.len() - after.len());
    }
    let mut chars = text.chars();
    let quote = chars.next().filter(|c| matches!(c, '"' | '\''))?;
    let is_lifetime = quote == '\'' && !text.starts_with("'\\") && text.chars().nth(2) != Some('\'');
    if is_lifetime {
        return None;
    }
    loop {
        match chars.next()? {
            '\\' => drop(chars.next()),
            c if c == quote => return Some(text.len() - chars.as_str().len()),
            _ => {}
        }
    }
}

fn rust_files(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

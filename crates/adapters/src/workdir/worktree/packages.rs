//! Decides whether the packages that a worker has installed are those that its diff declares.

use std::path::Path;

use laneway_core::base::text::has_word;

use crate::{toolchains::read_text, workdir::file_kind::is_dependencies};

/// Whether the lines that `patch` adds name any of the packages that the changed `files` in `top` belong to.
/// The others then pass for what that one needs.
pub(super) fn are_declared<'a>(top: &Path, patch: &str, mut files: impl Iterator<Item = &'a Path>) -> bool {
    let added = patch.lines().filter(|line| line.starts_with('+') && !line.starts_with("+++"));
    let added = normalize(&added.collect::<Vec<_>>().join("\n"));
    let mut last = None;
    files.any(|file| {
        // All that a new directory of packages holds is new, and it is named as a whole.
        if is_dependencies(&top.join(file)) {
            return !added.is_empty();
        }
        package_of(file)
            .is_some_and(|name| last.replace(name) != Some(name) && has_word(&added, &normalize(name)))
    })
}

/// Whether `name` in `top` records that Python has been given a copy of a directory, as by `pip install .`. Its
/// imports then miss every later edit.
pub(super) fn is_non_editable_install(top: &Path, name: &Path) -> bool {
    let is_record = |path: &&Path| path.extension().is_some_and(|it| it == "dist-info");
    let files = walkdir::WalkDir::new(top.join(name.ancestors().find(is_record).unwrap_or(name)));
    // In a whole environment, such a record is this deep.
    let files = files.follow_root_links(false).max_depth(5).into_iter().flatten();
    files.filter(|file| file.file_name() == "direct_url.json").any(|file| {
        let origin = serde_json::from_str::<serde_json::Value>(&read_text(file.path()));
        origin.is_ok_and(|it| it.get("dir_info").is_some_and(|source| source["editable"] != true))
    })
}

/// The package that `file` is part of, as far as its path says.
fn package_of(file: &Path) -> Option<&str> {
    let parts: Vec<_> = file.iter().filter_map(|part| part.to_str()).collect();
    match parts[parts.iter().rposition(|part| ["node_modules", "site-packages"].contains(part))?..] {
        ["node_modules", scope, name, ..] if scope.starts_with('@') => Some(name),
        ["node_modules", name, ..] => Some(name),
        [_, record, ..] => Some(record.strip_suffix(".dist-info")?.split_once('-')?.0),
        _ => None,
    }
}

/// Python spells one name in several ways.
fn normalize(text: &str) -> String {
    text.to_lowercase().replace(['_', '.'], "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_that_the_diff_names_is_declared() {
        let patch = "+++ b/ne/package.json\n-\"old\": \"1\"\n+\"@a/left-pad\": \"1\"\n+Typing-Extensions>=4\n+version = 2";
        for (file, is_declared) in [
            ("node_modules/@a/left-pad/index.js", true),
            ("node_modules/.pnpm/x@1/node_modules/left-pad/index.js", true),
            (".venv/lib/site-packages/typing_extensions-4.1.dist-info/RECORD", true),
            ("web/node_modules", true),
            ("node_modules/ne/index.js", false),
            ("node_modules/old/index.js", false),
            (".venv/lib/site-packages/version.py", false),
            (".venv/bin/tool", false),
        ] {
            let installed = [Path::new(file)].into_iter();
            assert_eq!(are_declared("/none".as_ref(), patch, installed), is_declared, "{file}");
        }
    }
}

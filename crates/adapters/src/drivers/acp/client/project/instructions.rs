//! A project's instruction files as a part of a prompt, for an agent that would not load them itself.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use ignore::{WalkBuilder, overrides::OverrideBuilder};
use laneway_core::base::text;

use crate::toolchains::read_text;

/// Files beyond this much are only named.
pub const TEXT_BYTES: usize = 64 * 1024;
/// How many directory entries one search looks at.
const SEARCH_ENTRIES: usize = 50_000;

const HEADING: &str = "The project's instructions follow, file by file. Keep to them in this task and in later ones. \
    A file whose front matter lists paths holds for those alone, and one in a subdirectory for that directory, \
    unless another file imports it.";

/// Whether `@path` in an instruction file brings in that file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ImportPolicy {
    Followed,
    Ignored,
}

/// The text of `files`. Nothing outside `top` is read, since a repository could link to the user's secrets.
pub fn quote(top: &Path, mut files: Vec<PathBuf>, imports: ImportPolicy) -> Option<String> {
    let (mut quoted, mut unread, mut seen) = (String::new(), Vec::new(), HashSet::new());
    files.reverse();
    while let Some(file) = files.pop() {
        let Some(file) = dunce::canonicalize(file).ok().filter(|it| it.is_file()) else { continue };
        let Ok(name) = file.strip_prefix(top) else { continue };
        if !seen.insert(file.clone()) {
            continue;
        }
        let contents = read_text(&file);
        if contents.is_empty() || quoted.len() + contents.len() > TEXT_BYTES {
            unread.extend(file.metadata().is_ok_and(|it| it.len() > 0).then(|| name.display().to_string()));
            continue;
        }
        quoted += &format!("\n\n{}:\n{}", name.display(), text::fenced(&contents));
        if imports == ImportPolicy::Followed {
            files.extend(imported(&contents).into_iter().rev().map(|path| file.with_file_name(path)));
        }
    }
    if !unread.is_empty() {
        let names = text::listed(unread);
        quoted += &format!("\n\nRead these too, where they apply: {}", text::clip(&names, TEXT_BYTES / 8));
    }
    (!quoted.is_empty()).then(|| format!("{HEADING}{quoted}\n\n"))
}

/// The words that start with `@`, outside code.
fn imported(contents: &str) -> Vec<&str> {
    let words = contents.split('`').step_by(2).flat_map(str::split_whitespace);
    words.filter_map(|word| word.strip_prefix('@')).collect()
}

/// The files below `directory` that match one of `globs`, but for those in ignored directories.
pub fn matching(directory: &Path, globs: &[String]) -> Vec<PathBuf> {
    let mut builder = OverrideBuilder::new(directory);
    for glob in globs {
        // One that is malformed matches nothing.
        let _ = builder.add(&format!("/{}", glob.trim_start_matches("./")));
    }
    let Some(globs) = builder.build().ok().filter(|it| !it.is_empty()) else { return Vec::new() };
    let mut walk = WalkBuilder::new(directory);
    walk.hidden(false).filter_entry(|entry| entry.file_name() != ".git").sort_by_file_name(Ord::cmp);
    let paths = walk.build().take(SEARCH_ENTRIES).flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| globs.matched(path, false).is_whitelist()).collect()
}

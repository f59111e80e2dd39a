//! Decides which of a checkout's ignored files a worktree gets a copy of.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use laneway_core::base::limits;

use super::mirror::CopyRule;
use crate::{
    drivers::is_placeholder,
    workdir::file_kind::{CARGO_TARGET_FILE, FileKind, is_dependencies, kind_of},
};

/// What copying any file costs, in bytes. It keeps a million tiny files from passing for small.
const FILE_COST: u64 = 16 << 10;

/// The rules for the checkout at `root`, and the ignored paths that are too large to copy.
///
/// `omitted` are the user's exceptions, which count only as far as git ignores them. `private` are Laneway's own
/// directories in the checkout.
pub(super) fn rules(
    root: &Path,
    ignored: Vec<PathBuf>,
    omitted: &[PathBuf],
    private: &[PathBuf],
) -> (HashMap<PathBuf, CopyRule>, Vec<PathBuf>) {
    let is_ignored = |name: &&PathBuf| ignored.iter().any(|outer| name.starts_with(outer));
    let left_out = omitted.iter().filter(is_ignored).chain(private);
    let mut rules: HashMap<_, _> = left_out.map(|name| (name.clone(), CopyRule::LeftOut)).collect();
    let is_unwanted = |name: &PathBuf| {
        omitted.iter().chain(private).any(|outer| name.starts_with(outer)) || is_placeholder(root, name)
    };
    let (unwanted, wanted): (Vec<_>, Vec<_>) = ignored.into_iter().partition(is_unwanted);
    let mut sized: Vec<_> = wanted.into_iter().map(|name| (size(root, &name, &rules), name)).collect();
    rules.extend(unwanted.into_iter().map(|name| (name, CopyRule::LeftOut)));

    sized.sort_unstable();
    let (mut sum, mut too_large) = (0, Vec::new());
    for (size, name) in sized {
        sum += size;
        let rule = if sum <= limits::IGNORED_BYTES {
            CopyRule::Copied
        } else {
            too_large.push(name.clone());
            // A build must be able to write its output, so that is better made again than linked.
            let is_work = kind_of(&root.join(&name), true) == FileKind::Work;
            if is_work { CopyRule::Linked } else { CopyRule::LeftOut }
        };
        rules.insert(name, rule);
    }
    (rules, too_large)
}

/// What copying `name` would cost, or any figure over the limit. Dependencies are needed whatever their size, and
/// Cargo's output is never copied.
fn size(root: &Path, name: &Path, left_out: &HashMap<PathBuf, CopyRule>) -> u64 {
    let counts = |entry: &walkdir::DirEntry| {
        let path = entry.path();
        !left_out.contains_key(path.strip_prefix(root).unwrap_or(path))
            && !(entry.file_type().is_dir()
                && (is_dependencies(path) || path.join(CARGO_TARGET_FILE).exists()))
    };
    let walk = walkdir::WalkDir::new(root.join(name)).follow_root_links(false).into_iter();
    let mut sum = 0;
    for entry in walk.filter_entry(counts).flatten() {
        sum += entry.metadata().map_or(0, |file| file.len()).max(FILE_COST);
        if sum > limits::IGNORED_BYTES {
            break;
        }
    }
    sum
}

//! Tells the files that tools make by themselves from those that somebody wrote.

use std::{ffi::OsStr, fs::File, io::Read, path::Path};

use crate::toolchains::{TableSection, section};

/// What a file that is in no diff is there for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FileKind {
    /// A tool's cache or report, on which no result depends.
    Cache,
    /// An installed package.
    Dependency,
    /// What a build or a test run makes.
    Output,
    /// Anything else, which may be somebody's work.
    Work,
}

/// Directories that are never part of a project, whether git ignores them or not.
pub(super) const NEVER_SOURCE: [&str; 4] = ["__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"];
const TABLE: &str = include_str!("file_kind.txt");
static CACHES: TableSection = TableSection::new(|| section(TABLE, "caches"));
const CACHE_EXTENSIONS: [&str; 5] = ["gcda", "gcno", "lcov", "profraw", "pyc"];
static OUTPUTS: TableSection = TableSection::new(|| section(TABLE, "outputs"));
static OUTPUT_EXTENSIONS: TableSection = TableSection::new(|| section(TABLE, "output extensions"));
/// Directories of output at the top of a package. Deeper in, these are as likely the names of source modules.
const TOP_OUTPUTS: [&str; 7] = ["build", "coverage", "dist", "logs", "out", "target", "tmp"];
static PACKAGE_FILES: TableSection = TableSection::new(|| section(TABLE, "package files"));
/// What a tool leaves in a directory that is all its own: a cache, an environment, or packages that it installed.
const TOOL_DIR_MARKERS: [&str; 7] = [
    "CACHEDIR.TAG",
    VENV_FILE,
    CARGO_TARGET_FILE,
    ".modules.yaml",
    ".package-lock.json",
    ".yarn-integrity",
    ".yarn-state.yml",
];

/// The kind of what is at `path`, as far as its own name and contents say. It holds for all that is inside.
pub(super) fn kind_of(path: &Path, is_directory: bool) -> FileKind {
    let is_one_of =
        |part: Option<&OsStr>, names: &[&str]| part.is_some_and(|part| names.iter().any(|it| part == *it));
    if is_directory && is_dependencies(path) {
        FileKind::Dependency
    } else if is_one_of(path.file_name(), &CACHES)
        || is_one_of(path.extension(), &CACHE_EXTENSIONS)
        || (is_directory && is_never_source(path))
    {
        FileKind::Cache
    } else if is_one_of(path.file_name(), &OUTPUTS)
        || is_one_of(path.extension(), &OUTPUT_EXTENSIONS)
        || (is_one_of(path.file_name(), &TOP_OUTPUTS)
            && PACKAGE_FILES.iter().any(|it| path.with_file_name(it).exists()))
    {
        FileKind::Output
    } else {
        FileKind::Work
    }
}

/// Whether `directory` is a cache or holds installed packages, which belongs in no diff even if git does not ignore it.
pub(super) fn is_never_source(directory: &Path) -> bool {
    NEVER_SOURCE.iter().any(|name| directory.ends_with(name))
        || TOOL_DIR_MARKERS.iter().any(|name| directory.join(name).exists())
}

/// The file at the top of a Python virtual environment.
pub(super) const VENV_FILE: &str = "pyvenv.cfg";
/// The file at the top of Cargo's target directory.
pub(super) const CARGO_TARGET_FILE: &str = ".rustc_info.json";

/// Whether `directory` holds installed packages.
pub(super) fn is_dependencies(directory: &Path) -> bool {
    directory.ends_with("node_modules")
        || [VENV_FILE, "conda-meta"].iter().any(|it| directory.join(it).exists())
}

/// Whether the regular file at `path` is no text, by the test that git uses.
pub(super) fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(8000).read_to_end(&mut start)).is_ok() && start.contains(&0)
}

//! Finds the files that show which tools a job may use, and reads them.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use laneway_core::base::layout;

use super::Site;

const MARKERS: [&str; 10] = [
    "Cargo.toml",
    "go.mod",
    "go.work",
    "package-lock.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pyproject.toml",
    "uv.lock",
    "yarn.lock",
];
/// Directories of other people's code, or of output.
const PASSED_OVER: [&str; 5] = ["build", "node_modules", "target", "vendor", "venv"];
/// How far below a job's directory projects are looked for, and in how many directories.
const DEPTH: usize = 2;
const DIRECTORIES: usize = 128;
/// No lock file or config is larger.
const FILE_BYTES: u64 = 64 << 20;

/// The markers in a job's directory, above it as far as the top, and a little way below it.
pub struct Survey(Vec<(PathBuf, &'static str)>);

impl Survey {
    pub fn of(site: &Site) -> Self {
        let mut found = Vec::new();
        let mut queue = vec![(site.cwd.clone(), 0)];
        let mut next = 0;
        while let Some((directory, depth)) = queue.get(next).filter(|_| next < DIRECTORIES).cloned() {
            next += 1;
            let mut below = Vec::new();
            for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let name = name.to_string_lossy();
                if let Some(marker) = MARKERS.iter().find(|marker| **marker == name) {
                    found.push((directory.clone(), *marker));
                } else if depth < DEPTH
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !name.starts_with('.')
                    && !PASSED_OVER.contains(&&*name)
                    && !(site.is_lane && depth == 0 && name == layout::JOBS)
                {
                    below.push((entry.path(), depth + 1));
                }
            }
            below.sort();
            queue.extend(below);
        }
        for directory in site.cwd.ancestors().skip(1).take_while(|it| it.starts_with(&site.top)) {
            let markers = MARKERS.iter().filter(|marker| directory.join(marker).exists());
            found.extend(markers.map(|marker| (directory.to_owned(), *marker)));
        }
        found.sort();
        Self(found)
    }

    /// The directories that hold `marker`, each before those below it.
    pub fn with(&self, marker: &'static str) -> impl Iterator<Item = &Path> {
        debug_assert!(MARKERS.contains(&marker));
        self.0.iter().filter(move |(_, found)| *found == marker).map(|(directory, _)| directory.as_path())
    }

    pub fn has(&self, marker: &'static str) -> bool {
        self.with(marker).next().is_some()
    }
}

/// The text of a regular file, or nothing. Opening a pipe or a device could wait for ever.
pub fn read(path: &Path) -> String {
    let mut text = String::new();
    if fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() <= FILE_BYTES) {
        let _ = fs::File::open(path).and_then(|file| file.take(FILE_BYTES).read_to_string(&mut text));
    }
    text
}

/// The parts of `text` that are in no XML comment.
pub fn outside_xml_comments(text: &str) -> impl Iterator<Item = &str> {
    text.split("-->").filter_map(|part| part.split("<!--").next())
}

/// What is under `keys` in a TOML file, which may be nothing.
pub fn toml(path: &Path, keys: &[&str]) -> toml_edit::Item {
    let Ok(document) = toml_edit::Document::parse(read(path)) else { return toml_edit::Item::None };
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key)).cloned().unwrap_or_default()
}

pub fn toml_string(path: &Path, keys: &[&str]) -> Option<String> {
    toml(path, keys).as_str().map(str::to_owned)
}

/// An entry of a lock file. A field that it lacks is empty.
pub struct Package {
    pub name: String,
    pub version: String,
    pub source: String,
}

/// The packages in a lock file of Cargo's or uv's.
pub fn locked(path: &Path) -> Vec<Package> {
    let package = |table: &toml_edit::Table| {
        let field = |key| table.get(key).and_then(|it| it.as_str()).unwrap_or_default().to_owned();
        Package { name: field("name"), version: field("version"), source: field("source") }
    };
    toml(path, &["package"]).as_array_of_tables().into_iter().flatten().map(package).collect()
}

/// The last value of `key` in a file whose lines are a key, `=` or `:`, and a value. Both may be in quotes.
pub fn setting(path: &Path, key: &str) -> Option<String> {
    let unquoted = |text: &str| text.trim().trim_end_matches(',').trim_matches(['"', '\'']).to_owned();
    let text = read(path);
    let mut pairs = text.lines().rev().filter_map(|line| line.split_once(['=', ':']));
    pairs
        .find(|(name, _)| unquoted(name) == key)
        .map(|(_, value)| unquoted(value))
        .filter(|it| !it.is_empty())
}

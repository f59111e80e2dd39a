//! Reads what a task attaches, for its packet.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use laneway_core::{
    Error, Result,
    base::{encoding, limits, text},
    model::{InlineLimits, Task, Vars},
    prompt::{Attachments, Excerpt, ExcerptPart},
};

use super::with_path;

/// How many names of a directory are listed.
const LISTED_NAMES: usize = 200;

/// How much of a log's end is inlined at most.
const LOG_TAIL_BYTES: usize = 128 * 1024;

/// Reads the files, logs and images that `task` names, as far as `limits` allow.
pub(super) fn gather(task: &Task, base: &Path, env: &Vars, limits: InlineLimits) -> Result<Attachments> {
    // Logs come last in a packet, so they are the first to lose out.
    let mut budget = limits.total_bytes;
    let mut read = |paths: &[PathBuf], role, cap: usize, excerpt: &dyn Fn(&Path, usize) -> io::Result<_>| {
        let one = |path: &PathBuf| {
            with_path(path, base, env, role, |path| {
                let (text, part): (String, ExcerptPart) = excerpt(&path, cap.min(budget))?;
                let part = if text.is_empty() && budget == 0 { ExcerptPart::OverBudget } else { part };
                budget = budget.saturating_sub(text.len());
                Ok(Excerpt { path, text, part })
            })
        };
        paths.iter().map(one).collect::<Result<Vec<_>>>()
    };
    Ok(Attachments {
        files: read(&task.files, "a context file", limits.file_bytes, &start_of)?,
        logs: read(&task.logs, "a log", LOG_TAIL_BYTES, &|path, cap| end_of(path, cap, limits.log_lines))?,
        images: task.images.iter().map(|path| image(path, base, env)).collect::<Result<_, _>>()?,
        sections: Vec::new(),
    })
}

fn image(path: &Path, base: &Path, env: &Vars) -> Result<PathBuf> {
    let (size, path) = with_path(path, base, env, "an image", |path| Ok((open(&path)?.1, path)))?;
    Error::check_bytes(path.display(), size, limits::IMAGE_BYTES, "scale it down")?;
    Ok(path)
}

/// A regular file and its size. Opening a pipe or a device could wait for ever.
pub(super) fn open(path: &Path) -> io::Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((File::open(path)?, metadata.len()))
}

fn start_of(path: &Path, cap: usize) -> io::Result<(String, ExcerptPart)> {
    if path.is_dir() {
        return listing(path, cap);
    }
    let (file, size) = open(path)?;
    let mut bytes = Vec::new();
    file.take(max_encoded_bytes(cap)).read_to_end(&mut bytes)?;
    let Some(text) = encoding::decode(&bytes) else { return Ok((String::new(), ExcerptPart::Binary)) };
    if size <= bytes.len() as u64 && text.len() <= cap {
        return Ok((text.into_owned(), ExcerptPart::Whole));
    }
    let start = text::head(&text, cap).trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned();
    Ok((start, ExcerptPart::Start(size)))
}

fn end_of(path: &Path, cap: usize, lines: usize) -> io::Result<(String, ExcerptPart)> {
    let (mut file, size) = open(path)?;
    let (mut start, mut end, length) = (Vec::new(), Vec::new(), max_encoded_bytes(cap));
    file.by_ref().take(2).read_to_end(&mut start)?;
    let offset = file.seek(SeekFrom::Start(size.saturating_sub(length)))?;
    file.take(length).read_to_end(&mut end)?;
    let Some(text) = encoding::decode_end(&start, offset, &end) else {
        return Ok((String::new(), ExcerptPart::Binary));
    };
    let mut all: Vec<_> = text::tail(&text, cap).lines().collect();
    if (offset > 0 || text.len() > cap) && all.len() > 1 {
        all.remove(0);
    }
    let tail = all[all.len().saturating_sub(lines)..].join("\n");
    Ok((tail.trim_start_matches(char::REPLACEMENT_CHARACTER).to_owned(), ExcerptPart::End))
}

/// The most that `bytes` of text take up in a file, which is in UTF-16 with its mark.
fn max_encoded_bytes(bytes: usize) -> u64 {
    (bytes as u64).saturating_add(2).saturating_mul(2)
}

fn listing(directory: &Path, cap: usize) -> io::Result<(String, ExcerptPart)> {
    let name = |entry: fs::DirEntry| {
        let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
        format!("{}{slash}\n", entry.file_name().display())
    };
    let mut names = fs::read_dir(directory)?.map(|entry| entry.map(name)).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    let mut text = String::new();
    for name in names.iter().take(LISTED_NAMES) {
        if text.len() + name.len() > cap {
            break;
        }
        text += name;
    }
    Ok((text, ExcerptPart::Listing(names.len())))
}

#[cfg(test)]
mod tests {
    use super::{ExcerptPart::*, *};

    const LIMITS: InlineLimits = InlineLimits { file_bytes: 10, total_bytes: 1 << 20, log_lines: 2 };

    type Inlined = Vec<(String, ExcerptPart)>;

    fn gather(contents: &[(&str, &[u8])], task: &Task, limits: InlineLimits) -> Result<Inlined> {
        let directory = tempfile::tempdir().unwrap();
        contents.iter().for_each(|(name, bytes)| fs::write(directory.path().join(name), bytes).unwrap());
        let found = super::gather(task, directory.path(), &Vars::default(), limits)?;
        Ok(found.files.into_iter().chain(found.logs).map(|excerpt| (excerpt.text, excerpt.part)).collect())
    }

    #[test]
    fn a_long_log_gives_its_true_tail() {
        let log: String = (0..100_000).map(|i| format!("line {i}\r\n")).collect();
        let task = Task { logs: vec!["log".into()], ..Task::default() };
        let found = gather(&[("log", log.as_bytes())], &task, LIMITS).unwrap();
        assert_eq!(found, [("line 99998\nline 99999".into(), End)]);
    }

    #[test]
    fn what_is_not_inlined_whole_is_marked() {
        let contents = [("a", "泳道泳道".as_bytes()), ("b", b"\0\x01"), ("c", b"abc"), ("d", b"more")];
        let task = Task { files: ["a", "b", "c", "d"].map(Into::into).into(), ..Task::default() };
        let found = gather(&contents, &task, InlineLimits { total_bytes: 12, ..LIMITS }).unwrap();
        let expected = [("泳道泳", Start(12)), ("", Binary), ("abc", Whole), ("", OverBudget)];
        assert_eq!(found, expected.map(|(text, part)| (text.to_owned(), part)));
    }

    #[test]
    fn a_missing_file_is_named() {
        let task = Task { files: vec!["gone.txt".into()], ..Task::default() };
        let gathered = gather(&[], &task, LIMITS);
        assert!(matches!(gathered, Err(Error::Path { path, .. }) if path.ends_with("gone.txt")));
    }
}

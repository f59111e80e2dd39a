//! Describes how a tree differs from a job's base: as a commit, a list of files and a patch.

use laneway_core::{
    Error, Result,
    base::limits,
    model::{CapturedFiles, RecordedDiff, worktree::JOB_COPY_SUFFIX},
};

use super::git::{Git, fields, lossy};

impl Git {
    /// Records `tree` as the work that was done on the commit `base`. A rebase has left markers in `conflicts`.
    pub async fn record(&self, base: &str, tree: &str, conflicts: &[String]) -> Result<RecordedDiff> {
        let compare =
            |format: &'static [&'static str]| [&["diff-tree", "-r", "-M"], format, &[base, tree]].concat();
        let (commit, listing, diff, unresolved) = tokio::try_join!(
            self.commit(tree, Some(base), "The work of a job"),
            self.bytes(self.command(compare(&["-z", "--raw", "--shortstat"])), &[]),
            patch(self, compare(&["--patch", "--binary", "--no-ext-diff", "--no-textconv"])),
            self.unresolved(base, tree, conflicts),
        )?;
        let (names, summary) = listing.split_at(memchr::memrchr(0, &listing).map_or(0, |last| last + 1));
        let mut names = fields(names).map(lossy);
        let change = || {
            let (status, name) = (names.next()?.rsplit(' ').next()?.chars().next()?, names.next()?);
            let new_name = if status == 'R' { format!(" -> {}", names.next()?) } else { String::new() };
            Some(format!("{status} {name}{new_name}"))
        };
        let files = std::iter::from_fn(change).take(limits::LISTED_FILES).collect();
        let capture = CapturedFiles { commit, summary: lossy(summary.trim_ascii()), files, unresolved };
        Ok(RecordedDiff { capture, diff })
    }

    /// Those of `conflicts` that have more or fewer lines that open or close a conflict than they had in `base`, and
    /// those that are the job's own version of another file.
    pub async fn unresolved(&self, base: &str, tree: &str, conflicts: &[String]) -> Result<Vec<String>> {
        if conflicts.is_empty() {
            return Ok(Vec::new());
        }
        let (marked, added) = tokio::try_join!(
            self.changed_files(base, tree, &["--pickaxe-regex", "-S^(<{7}|>{7}) "]),
            self.changed_files(base, tree, &["--no-renames", "--diff-filter=A"]),
        )?;
        let is_unresolved = |name: &&String| {
            let found = if name.ends_with(JOB_COPY_SUFFIX) { &added } else { &marked };
            found.iter().any(|file| file.to_string_lossy() == **name)
        };
        Ok(conflicts.iter().filter(is_unresolved).cloned().collect())
    }
}

/// What a job should say of a recording whose patch had to be cut.
pub(crate) fn cut_warning(recording: &RecordedDiff) -> Option<String> {
    let limit = limits::DIFF_BYTES;
    (recording.diff.len() >= limit)
        .then(|| format!("the text of the diff is cut at {} MiB; the change itself is whole", limit >> 20))
}

/// A patch that is text throughout.
async fn patch(git: &Git, args: Vec<&str>) -> Result<String> {
    let read = async |settings: &[&str]| {
        let command = git.command(settings.iter().chain(&args));
        Ok::<_, Error>(git.run(command, &[], limits::DIFF_BYTES).await?.bytes)
    };
    let patch = read(&[]).await?;
    if patch.len() == limits::DIFF_BYTES || str::from_utf8(&patch).is_ok() {
        return Ok(lossy(&patch));
    }
    // A file in another encoding goes in as a binary one, so that the patch still applies.
    let attributes = git.scratch.path().join("attributes");
    std::fs::write(&attributes, "* -diff\n").map_err(Error::io("write", &attributes))?;
    let binary = read(&["-c", &format!("core.attributesFile={}", attributes.display())]).await?;
    let mut stand_ins = sections(&binary);
    let section = |own| stand_ins.next().filter(|_| str::from_utf8(own).is_err()).unwrap_or(own);
    Ok(sections(&patch).map(section).map(lossy).collect())
}

/// A patch, file by file.
fn sections(patch: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memmem::find_iter(patch, b"\ndiff --git ").map(|at| at + 1).chain([patch.len()]);
    ends.scan(0, |start, end| Some(&patch[std::mem::replace(start, end)..end]))
}

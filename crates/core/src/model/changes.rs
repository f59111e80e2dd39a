//! What a job has changed in its files.

use serde::{Deserialize, Serialize};

/// A job's change to its checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InPlaceChange {
    /// The files as the job left them. The parent of that commit has them as they were.
    #[serde(flatten)]
    pub capture: CapturedFiles,
    /// Whether the change has been taken back.
    pub undone: bool,
}

impl InPlaceChange {
    /// Where the change stands, on one line, unless it is empty.
    pub fn describe(&self) -> Option<String> {
        let (summary, undone) = (&self.capture.summary, if self.undone { ", undone" } else { "" });
        (!summary.is_empty()).then(|| format!("In place: {summary}{undone}"))
    }
}

/// A job's files at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordedDiff {
    /// The commit of the files.
    pub capture: CapturedFiles,
    /// How they differ from what the job began with, as a patch.
    pub diff: String,
}

/// A job's files, as its worker or a person left them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CapturedFiles {
    /// A commit of its files, on top of the base.
    pub commit: String,
    /// How much differs from the base, such as `2 files changed, 5 insertions(+)`. Empty if nothing does.
    pub summary: String,
    /// The first of the changed files, as `A new`, `M changed`, `D gone` or `R old -> new`.
    pub files: Vec<String>,
    /// The files in which a rebase's conflicts are left.
    #[serde(default)]
    pub unresolved: Vec<String>,
}

impl CapturedFiles {
    /// The capture of files that are still as in `commit`.
    pub fn empty(commit: String) -> Self {
        Self { commit, summary: String::new(), files: Vec::new(), unresolved: Vec::new() }
    }

    /// Git's name for the commit that it differs from.
    pub fn parent(&self) -> String {
        format!("{}^", self.commit)
    }
}

/// `patch` without the encoded contents of binary files, which tell a reader nothing.
pub fn without_binaries(patch: &str) -> String {
    let mut is_binary = false;
    let keep = |line: &&str| {
        let was_binary = is_binary && !line.starts_with("diff --git ");
        is_binary = was_binary || *line == "GIT binary patch\n";
        !was_binary
    };
    patch.split_inclusive('\n').filter(keep).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_contents_of_binary_files_are_left_out() {
        let (binary, text) =
            ("diff --git a/p b/p\nGIT binary patch\n", "diff --git a/t b/t\n+GIT binary patch\n+x\n");
        assert_eq!(
            super::without_binaries(&format!("{binary}literal 3\nKcmZQz\n\n{text}")),
            format!("{binary}{text}")
        );
    }
}

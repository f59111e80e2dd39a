//! Reads a ref from a repository's files, which takes a hundredth of the time that starting git does.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use super::git::{is_object, lossy};
use crate::paths::entries;

/// Only git can say what the ref is.
pub(super) struct AskGit;

/// The object that the ref with the full `name` points at, in the repository at `common_dir`.
pub(super) fn read(common_dir: &Path, name: &str) -> Result<Option<String>, AskGit> {
    let is_plain = |part: &str| {
        !part.is_empty() && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
    };
    let is_shared = name.starts_with("refs/laneway/") || name.starts_with("refs/heads/");
    if !is_shared || !name.split('/').all(is_plain) || common_dir.join("reftable").exists() {
        return Err(AskGit);
    }
    // Git packs a ref before it deletes its file, so in this order it is not missed.
    let object = match contents(&common_dir.join(name))? {
        Some(line) => line.trim_ascii_end().to_vec(),
        None => {
            let packed = contents(&common_dir.join("packed-refs"))?.unwrap_or_default();
            let Some(end) = memchr::memmem::find(&packed, format!(" {name}\n").as_bytes()) else {
                return Ok(None);
            };
            packed[memchr::memrchr(b'\n', &packed[..end]).map_or(0, |at| at + 1)..end].to_vec()
        }
    };
    String::from_utf8(object).ok().filter(|it| is_object(it)).map(Some).ok_or(AskGit)
}

/// The commit of the branch with the full `name`, if it is certain that it exists and that no checkout is on it.
pub(super) fn free_branch(common_dir: &Path, name: &str) -> Option<String> {
    let is_elsewhere = |git_dir: &Path| {
        let Ok(Some(head)) = contents(&git_dir.join("HEAD")) else { return false };
        let head = String::from_utf8_lossy(head.trim_ascii_end());
        match head.strip_prefix("ref: ") {
            // Some file systems take two spellings for one name.
            Some(other) => !other.eq_ignore_ascii_case(name) && read(common_dir, other).is_ok(),
            None => is_object(&head),
        }
    };
    let commit = read(common_dir, name).ok()??;
    let is_free =
        is_elsewhere(common_dir) && entries(&common_dir.join("worktrees")).all(|it| is_elsewhere(&it));
    is_free.then_some(commit)
}

/// The checkout in which the branch with the full `name` is being rebased or bisected. Its head is detached meanwhile,
/// and git comes back to the branch as it left it.
pub(super) fn checkout_working_on(common_dir: &Path, name: &str) -> Option<PathBuf> {
    const NOTES: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
    let text = |file: PathBuf| Some(lossy(contents(&file).ok()??.trim_ascii_end()));
    let is_branch = |noted: String| noted == name || name.strip_prefix("refs/heads/") == Some(&noted);
    let mut git_dirs = entries(&common_dir.join("worktrees")).chain([common_dir.to_owned()]);
    let git_dir = git_dirs.find(|it| NOTES.iter().filter_map(|note| text(it.join(note))).any(is_branch))?;
    let pointer = text(git_dir.join("gitdir")).map_or(git_dir.clone(), |path| git_dir.join(path));
    pointer.parent().map(Path::to_owned)
}

/// A worker may have left a pipe or a link at `path`.
fn contents(path: &Path) -> Result<Option<Vec<u8>>, AskGit> {
    match path.symlink_metadata() {
        Ok(file) if file.is_file() => fs::read(path).map(Some).or(Err(AskGit)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        _ => Err(AskGit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_counts_before_a_packed_ref_and_anything_unusual_is_left_to_git() {
        let directory = tempfile::tempdir().unwrap();
        let (top, [old, new]) = (directory.path(), ["a", "b"].map(|digit| digit.repeat(40)));
        fs::create_dir_all(top.join("refs/heads")).unwrap();
        let packed = format!("# pack-refs with: sorted \n{old} refs/heads/loose\n{old} refs/heads/packed\n");
        fs::write(top.join("packed-refs"), packed).unwrap();
        fs::write(top.join("refs/heads/loose"), format!("{new}\n")).unwrap();
        fs::write(top.join("refs/heads/alias"), "ref: refs/heads/loose\n").unwrap();

        let found = |name: &str| read(top, &format!("refs/heads/{name}")).ok();
        assert_eq!(["loose", "packed", "pack"].map(found), [Some(Some(new)), Some(Some(old)), Some(None)]);
        assert_eq!(["alias", "loose^", "../heads/loose"].map(found), [None, None, None]);

        fs::create_dir_all(top.join("worktrees/other")).unwrap();
        fs::write(top.join("HEAD"), "ref: refs/heads/packed\n").unwrap();
        let is_free_beside = |head: &str| {
            fs::write(top.join("worktrees/other/HEAD"), head).unwrap();
            free_branch(top, "refs/heads/loose").is_some()
        };
        let heads = [&*"c".repeat(40), "ref: refs/heads/loose\n", "ref: refs/heads/alias\n", ""];
        assert_eq!(heads.map(is_free_beside), [true, false, false, false]);

        fs::create_dir(top.join("reftable")).unwrap();
        assert_eq!(found("loose"), None);
    }
}

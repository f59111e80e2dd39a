//! Reads and moves the branch that jobs land on. No checkout's files or index are touched.

use std::{fs, path::Path, time::Duration};

use laneway_core::{
    Error, Result,
    model::{BranchMove, BranchTip, Identity, Onto, Snapshot, Vars, worktree::no_checkout},
};

use super::{
    checkout::Checkout,
    git::{Git, lossy},
    ref_files,
};
use crate::{disk::blocking, home::Home, os, paths};

/// How long git waits for another's lock on the branch. No git holds one for nearly that long.
const LOCK_WAIT: &str = "core.filesRefLockTimeout=3000";
/// Git cannot list a repository's worktrees while one is half made, so it is asked again after this pause.
const LISTING_PAUSE: Duration = Duration::from_millis(50);
const LISTING_TRIES: u32 = 4;

/// The branch `name` in the repository of `directory`, with the user's identity there.
pub(super) async fn find(directory: &Path, name: &str, env: &Vars) -> Result<(Onto, BranchTip)> {
    let root = paths::checkout_root(directory).ok_or_else(|| no_checkout(directory))?;
    let (git, name) = (Git::for_queries(root, env)?, name.strip_prefix("refs/heads/").unwrap_or(name));
    let (checkout, is_valid, head, author, committer) = tokio::try_join!(
        Checkout::at(root, env),
        git.ask(["check-ref-format".to_owned(), full_name(name)]),
        git.resolve("HEAD"),
        identity(&git, "AUTHOR", env),
        identity(&git, "COMMITTER", env),
    )?;
    if !is_valid.succeeded || ["HEAD", "@"].contains(&name) || name.starts_with('-') {
        return Err(Error::Usage(format!("git allows no branch called `{name}`; choose another name")));
    }
    let no_commit = || format!("{} has no commit for a branch to start at; commit first", root.display());
    let start = head.ok_or_else(|| Error::Usage(no_commit()))?;
    let base = checkout.into_snapshot(start.clone(), directory.strip_prefix(root).unwrap_or(directory));
    let onto = Onto { branch: name.to_owned(), start, existed: false, author, committer };
    let tip = read_tip(&git, &base, &onto).await?;
    Ok((Onto { start: tip.base.commit.clone(), existed: tip.exists, ..onto }, tip))
}

/// A branch that jobs land on.
pub(super) struct Branch<'a> {
    git: Git,
    base: &'a Snapshot,
    onto: &'a Onto,
}

impl<'a> Branch<'a> {
    /// The branch of `onto` in the repository that `base` is from.
    pub fn open(home: &Home, base: &'a Snapshot, onto: &'a Onto, env: &Vars) -> Result<Self> {
        Ok(Self { git: Git::in_repository(&Checkout::of(base), home, env)?, base, onto })
    }

    pub async fn tip(&self) -> Result<BranchTip> {
        read_tip(&self.git, self.base, self.onto).await
    }

    /// The user's commit of the files of `work`, on top of the base.
    pub async fn commit(&self, work: &str, message: &str) -> Result<String> {
        let tree = format!("{work}^{{tree}}");
        let args = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign", "-p"];
        let mut command = self.git.without_index(args);
        command.args([&self.base.commit, &tree]);
        for (role, Identity { name, email }) in
            [("AUTHOR", &self.onto.author), ("COMMITTER", &self.onto.committer)]
        {
            command.env(format!("GIT_{role}_NAME"), name).env(format!("GIT_{role}_EMAIL"), email);
        }
        Ok(lossy(self.git.bytes(command, message.as_bytes()).await?.trim_ascii_end()))
    }

    /// Makes the move unless the branch has moved otherwise, and says whether the branch has its commit.
    pub async fn move_to(&self, step: &BranchMove) -> Result<bool> {
        if let Err(error) = self.update(step).await {
            let tip = self.tip().await?;
            if tip.move_to(step.to.clone()) != *step {
                let has_it = self.git.ask(["merge-base", "--is-ancestor", &step.to, &tip.base.commit]);
                if !has_it.await?.succeeded {
                    return Ok(false);
                }
            } else if self.remove_own_lock(step) {
                self.update(step).await?;
            } else {
                return Err(error);
            }
        }
        self.sync().await.map(|()| true)
    }

    async fn update(&self, BranchMove { from, to }: &BranchMove) -> Result<()> {
        let (name, from) = (full_name(&self.onto.branch), from.as_deref().unwrap_or_default());
        let args = ["-c", LOCK_WAIT, "update-ref", "--no-deref", "-m", "laneway: land", &name, to, from];
        self.git.bytes(self.git.without_index(args), &[]).await.map(drop)
    }

    /// Removes the lock that git left if it was killed while it made this very move, and says whether there was one.
    /// Git may have written any part of the commit's id, or none. A living git would have let go by now.
    fn remove_own_lock(&self, step: &BranchMove) -> bool {
        let lock = self.base.common_dir.join(full_name(&self.onto.branch) + ".lock");
        let is_own = fs::read(&lock).is_ok_and(|held| step.to.as_bytes().starts_with(held.trim_ascii_end()));
        is_own && fs::remove_file(lock).is_ok()
    }

    /// Git syncs the file of a ref, but not the directory in which it then renames that.
    async fn sync(&self) -> Result<()> {
        let common_dir = &self.base.common_dir;
        let (file, tables) = (common_dir.join(full_name(&self.onto.branch)), common_dir.join("reftable"));
        let directory = if tables.exists() { tables } else { file.with_file_name("") };
        match blocking(move || os::sync_directory(&directory)).await? {
            // Git has packed the ref since.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            synced => synced.map_err(Error::io("sync", &file)),
        }
    }
}

async fn read_tip(git: &Git, base: &Snapshot, onto: &Onto) -> Result<BranchTip> {
    let (branch, name) = (&onto.branch, full_name(&onto.branch));
    let at = |commit: &str| Snapshot {
        commit: commit.to_owned(),
        taken_at: Default::default(),
        branch: Some(branch.clone()),
        ..base.clone()
    };
    let worked_on_in = ref_files::checkout_working_on(&base.common_dir, &name);
    if let Some(commit) = ref_files::free_branch(&base.common_dir, &name) {
        return Ok(BranchTip { base: at(&commit), exists: true, checked_out_in: worked_on_in });
    }
    // These are the branch, those below its name and those above it. Git can have only one of the three.
    let top = full_name(branch.split('/').next().unwrap_or(branch));
    let args = ["for-each-ref", "--format=%(refname)%00%(symref)%00%(objectname)%00%(worktreepath)", &top];
    let mut tries = 1..LISTING_TRIES;
    let listing = loop {
        match git.bytes(git.without_index(args), &[]).await {
            Err(_) if tries.next().is_some() => tokio::time::sleep(LISTING_PAUSE).await,
            listing => break lossy(&listing?),
        }
    };
    for line in listing.lines() {
        let [other, target, commit, checkout] = line.split('\0').collect::<Vec<_>>()[..] else { continue };
        if other == name && target.is_empty() {
            let checked_out_in = (!checkout.is_empty()).then(|| checkout.into()).or(worked_on_in);
            return Ok(BranchTip { base: at(commit), exists: true, checked_out_in });
        }
        if Path::new(other).starts_with(&name) || Path::new(&name).starts_with(other) {
            let other = if other == name { target } else { other };
            return Err(Error::Usage(format!(
                "{other} is in the way of a branch `{branch}`; choose another name"
            )));
        }
    }
    Ok(BranchTip { base: at(&onto.start), exists: false, checked_out_in: None })
}

/// Whom the user's own git would name in this `role` of a commit.
async fn identity(git: &Git, role: &str, env: &Vars) -> Result<Identity> {
    let mut command = git.without_index(["var", &format!("GIT_{role}_IDENT")]);
    for name in ["NAME", "EMAIL"].map(|part| format!("GIT_{role}_{part}")) {
        match env.get(&name) {
            Some(value) => command.env(&name, value),
            None => command.env_remove(&name),
        };
    }
    let line = lossy(&git.bytes(command, &[]).await.unwrap_or_default());
    let parts = line.split_once('>').and_then(|(person, _)| person.split_once(" <"));
    parts.map(|(name, email)| Identity { name: name.into(), email: email.into() }).ok_or_else(|| {
        let advice = "set it with `git config user.name NAME` and `git config user.email ADDRESS`";
        Error::Usage(format!("git has no identity for the commits on the branch; {advice}"))
    })
}

fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

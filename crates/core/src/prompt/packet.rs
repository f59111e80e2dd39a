//! The packet: everything that a worker is told about a job, as Markdown.

use std::path::{Path, PathBuf};

use crate::{
    Authority, Job,
    base::text::{fenced, listed},
    model::{Check, CheckPlan, Lane, Product, Sandbox, Task, Traits},
};

/// The title of a packet's last section.
pub(crate) const CONTRACT_TITLE: &str = "Output contract";
/// What a packet's contract says of a worker's callbacks.
pub(crate) const CALLBACK_HELP: &str = "If you have the tool `supa_context_request`, it waits for an answer from the \
    job's owner: use it only for what you can neither find out nor safely assume. `supa_report` sends news that \
    cannot wait, and `supa_context` holds the workspace's shared notes. Otherwise decide, and say what you assumed.";

/// What was read from a task's files, logs and images.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Attachments {
    /// The start of each file, or a directory's names.
    pub files: Vec<Excerpt>,
    /// The end of each log.
    pub logs: Vec<Excerpt>,
    /// Absolute paths.
    pub images: Vec<PathBuf>,
    /// What else a parent chose, under its titles.
    pub sections: Vec<(&'static str, String)>,
}

/// A part of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Excerpt {
    /// Absolute.
    pub path: PathBuf,
    /// What is inlined.
    pub text: String,
    /// Which part that is.
    pub part: ExcerptPart,
}

/// Which part of a file an excerpt holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExcerptPart {
    /// The whole file.
    Whole,
    /// The start of a file of this many bytes.
    Start(u64),
    /// The last lines.
    End,
    /// The names in a directory of this many entries.
    Listing(usize),
    /// None, because it is not text.
    Binary,
    /// None, because the packet is full.
    OverBudget,
}

/// Writes the packet of `job`, which was made from `task`, for the worker of a lane. A routed job has none yet,
/// so its output contract is added for each attempt.
///
/// It opens with a line of our own, so that a task can never be taken for a slash command.
pub fn render(job: &Job, task: &Task, worker: Option<(&Lane, &Product)>, attached: &Attachments) -> String {
    let facts = [
        worker.map(|(lane, product)| format!("Worker: {}, in lane `{}`", product.label, lane.id)),
        worker.and_then(|(lane, _)| lane.role.as_ref()).map(|role| format!("Your role: {role}")),
        Some(format!("Working directory: `{}`", job.input().cwd.display())),
        job.worktree().map(|worktree| {
            let checkout = worktree.base.root.display();
            format!(
                "That is in your own git worktree of `{checkout}`. Edit only your copy, and do not commit. \
                 Changes to ignored files and submodules are not handed back"
            )
        }),
        job.input().onto.as_ref().map(|onto| {
            let branch = &onto.branch;
            format!("Your copy is of the branch `{branch}`. Once your work is accepted, it is committed there for you")
        }),
        worker.map(|_| deliverables(job)),
        Some(format!("Issued: {}", job.input().created_at)),
    ];
    let mut packet = format!("# Task packet — {}\n\n{}", job.id, bullets(facts.into_iter().flatten()));
    let follow_up = job.input().parent.map(|parent| format!("This task continues {parent}."));
    let images = attached.images.iter().map(|path| format!("`{}`", path.display()));
    let sections = [
        ("Task", task.text.trim_end()),
        ("Acceptance criteria", &bullets(&task.acceptance)),
        ("Checks", &job.input().check_plan.as_ref().map(|plan| plan.describe()).unwrap_or_default()),
        ("Follow-up instruction", &follow_up.unwrap_or_default()),
        ("References", &bullets(&task.references)),
        ("Context files", &excerpts(&attached.files)),
        ("Logs", &excerpts(&attached.logs)),
        ("Images / screenshots", &bullets(images)),
    ];
    let chosen = attached.sections.iter().map(|(title, body)| (*title, body.as_str()));
    let contract = worker.map(|(_, product)| contract(job, &product.traits)).unwrap_or_default();
    let sections = sections.into_iter().chain(chosen).chain([(CONTRACT_TITLE, contract.as_str())]);
    for (title, body) in sections.filter(|(_, body)| !body.is_empty()) {
        push_section(&mut packet, title, body);
    }
    packet.push('\n');
    packet
}

/// Replaces each of these paths by another, where a packet quotes it.
pub fn replace_paths(text: &str, renamed: &[(PathBuf, PathBuf)]) -> String {
    let one = |text: String, (from, to): &(PathBuf, PathBuf)| {
        let (from, to) = (from.display(), to.display());
        text.replace(&format!("`{from}/"), &format!("`{to}/"))
            .replace(&format!("`{from}`"), &format!("`{to}`"))
    };
    renamed.iter().rev().fold(text.to_owned(), one)
}

pub(crate) fn push_section(text: &mut String, title: &str, body: &str) {
    text.extend([&section_heading(title), body]);
}

pub(crate) fn section_heading(title: &str) -> String {
    format!("\n\n---\n\n## {title}\n\n")
}

pub(crate) fn bullets<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items = items.into_iter().filter(|item| !item.as_ref().trim().is_empty());
    let lines = items.map(|item| format!("- {}", item.as_ref().trim().replace('\n', "\n  ")));
    lines.collect::<Vec<_>>().join("\n")
}

fn excerpts(excerpts: &[Excerpt]) -> String {
    let one = |Excerpt { path, text, part }: &Excerpt| {
        let (path, lines) = (path.display(), text.lines().count());
        let note = match part {
            ExcerptPart::Whole => String::new(),
            ExcerptPart::Start(size) => {
                format!(" (cut: the first {} of {size} bytes; read the file for more)", text.len())
            }
            ExcerptPart::End => format!(" (last {lines} lines)"),
            ExcerptPart::Listing(entries) => format!(" (directory listing: {lines} of {entries} names)"),
            ExcerptPart::Binary => return format!("### `{path}`\n\n_(not text; open it yourself)_"),
            ExcerptPart::OverBudget => {
                return format!("### `{path}`\n\n_(cut: the packet is full; read it yourself)_");
            }
        };
        format!("### `{path}`{note}\n\n{}", fenced(text))
    };
    excerpts.iter().map(one).collect::<Vec<_>>().join("\n\n")
}

pub(crate) fn deliverables(job: &Job) -> String {
    format!("Deliverables directory: `{}`", job.out_dir().display())
}

pub(crate) fn contract(job: &Job, traits: &Traits) -> String {
    // The directory may be a link, which `find` and `ls` follow only if a slash comes after it.
    let out = job.out_dir().join("");
    let files = if job.effective_authority() == Authority::ReadOnly {
        "This job is read-only: change no file, and put everything in your answer.".into()
    } else {
        format!("Files that you hand back, other than edits in place, go in `{}`.", out.display())
    };
    format!(
        "{files} {}{CALLBACK_HELP} \
         End your answer with the sections `## RESULT`, `## DECISIONS`, `## ARTIFACTS` and `## BLOCKERS`, \
         the last with `None` if there are none.",
        sandbox_rules(job, traits).map(|limit| limit + " ").collect::<String>(),
    )
}

/// What the job's commands cannot do, so that its worker does not spend turns on finding out.
fn sandbox_rules(job: &Job, traits: &Traits) -> impl Iterator<Item = String> {
    let (project, authority) = (job.project(), job.effective_authority());
    let own = if let Sandbox::Own(own) = traits.sandbox { Some(own) } else { None };
    let writable = project.repo.as_ref().map_or(&[][..], |repo| &repo.write);
    // A relative path starts in the directory of the project's entry, which may be above the job's.
    let from_its_directory = |path: &String| {
        let start = project.root.join(project.repo.as_ref().map_or(Path::new(""), |repo| &repo.subdir));
        let depth = job.source().strip_prefix(start).map_or(0, |below| below.iter().count());
        let is_relative = Path::new(path).is_relative() && !path.starts_with(['~', '$', '%']);
        "../".repeat(if is_relative { depth } else { 0 }) + path.trim_start_matches("./")
    };
    let and_also = |more: String| if more.is_empty() { more } else { format!(", and {more}") };

    let write = format!(
        "You can write in your working directory and to temporary files{}.",
        and_also(listed(writable.iter().map(|path| format!("`{}`", from_its_directory(path)))))
    );
    let network = format!(
        "Commands have a localhost of their own, and can reach the package registries{}. Other hosts may be refused{}.",
        and_also(listed(project.network())),
        if own.is_some_and(|own| own.refusal_ends_command) { ", which ends the command" } else { "" },
    );
    // From the top, Claude Code's sandbox opens the git directory, and the OS sandbox that of a checkout.
    let can_write_git = own.map_or(job.worktree().is_none(), |own| own.can_write_git);
    let can_commit =
        (can_write_git && job.source() == project.root) || writable.iter().any(|it| it.ends_with(".git"));
    let git = "`git status` and `git diff` work, but `git add` and `git commit` do not: leave your changes in the files.";
    let closed =
        "The user's credentials cannot be read, and git hooks and agents' settings cannot be changed.";
    let no_more = "Nobody can allow more during the job, so list what you lacked under BLOCKERS.";
    let is_workspace = authority == Authority::Workspace;
    let limits = [
        is_workspace.then_some(write),
        is_workspace.then(|| closed.into()),
        (is_workspace && own.is_some()).then_some(network),
        (is_workspace && project.is_checkout && !can_commit).then(|| git.into()),
        is_workspace.then(|| no_more.into()),
        (authority == Authority::ReadOnly && own.is_some()).then(|| "Commands have no network.".into()),
    ];
    limits.into_iter().flatten()
}

impl CheckPlan {
    /// What the worker is told of the plan.
    pub(crate) fn describe(&self) -> String {
        let mut parts = Vec::new();
        if self.for_follow_ups {
            return String::new();
        }
        if !self.checks.is_empty() {
            parts.push("When you end, these are run in your directory, and each must exit with 0:".into());
        }
        for Check { command, directory, .. } in &self.checks {
            if let Some(directory) = directory {
                let path = Path::new(".").join(directory);
                parts.push(format!("This one runs in `{}`, counted from the project's top:", path.display()));
            }
            parts.push(fenced(command));
        }
        if !self.protect.is_empty() {
            let paths = listed(self.protect.iter().map(|path| format!("`{}`", path.display())));
            parts.push(format!("Change, add and delete nothing in: {paths}."));
        }
        parts.join("\n\n")
    }
}

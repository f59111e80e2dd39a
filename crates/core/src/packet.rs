//! The packet: everything that a worker is told about a job, as Markdown.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use crate::{
    Authority, Job,
    config::{Lane, Product},
    task::Task,
    text::fenced,
};

/// What was read from a task's files, logs and images.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Attachments {
    /// The start of each file, or a directory's names.
    pub files: Vec<Excerpt>,
    /// The end of each log.
    pub logs: Vec<Excerpt>,
    /// Absolute paths.
    pub images: Vec<PathBuf>,
}

/// A part of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Excerpt {
    /// Absolute.
    pub path: PathBuf,
    /// What is inlined.
    pub text: String,
    /// Which part that is.
    pub part: Part,
}

/// Which part of a file an excerpt holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// All of it.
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

/// Writes the packet of `job`, which was made from `task`.
///
/// It opens with a line of our own, so that a task can never be taken for a slash command.
pub fn render(job: &Job, task: &Task, lane: &Lane, product: &Product, attachments: &Attachments) -> String {
    let mut packet =
        format!("# Task packet — {}\n\n- Worker: {}, in lane `{}`\n", job.id, product.label, lane.id);
    if let Some(role) = &lane.role {
        let _ = writeln!(packet, "- Your role: {role}");
    }
    let _ = write!(
        packet,
        "- Working directory: `{}`\n- Deliverables directory: `{}`\n- Issued: {}",
        job.cwd.display(),
        job.out_dir().display(),
        job.created_at,
    );
    let follow_up = job.parent.map(|parent| format!("This task continues {parent}."));
    let images = attachments.images.iter().map(|path| format!("`{}`", path.display()));
    let sections = [
        ("Task", task.text.trim_end()),
        ("Acceptance criteria", &bullets(&task.acceptance)),
        ("Follow-up instruction", &follow_up.unwrap_or_default()),
        ("References", &bullets(&task.references)),
        ("Context files", &excerpts(&attachments.files)),
        ("Logs", &excerpts(&attachments.logs)),
        ("Images / screenshots", &bullets(images)),
        ("Output contract", &contract(job.authority, &job.out_dir())),
    ];
    for (title, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        push_section(&mut packet, title, body);
    }
    packet.push('\n');
    packet
}

pub(crate) fn push_section(text: &mut String, title: &str, body: &str) {
    text.extend(["\n\n---\n\n## ", title, "\n\n", body]);
}

fn bullets<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items = items.into_iter().filter(|item| !item.as_ref().trim().is_empty());
    items
        .map(|item| format!("- {}", item.as_ref().trim().replace('\n', "\n  ")))
        .collect::<Vec<_>>()
        .join("\n")
}

fn excerpts(excerpts: &[Excerpt]) -> String {
    let one = |Excerpt { path, text, part }: &Excerpt| {
        let lines = || text.lines().count();
        let note = match part {
            Part::Whole => String::new(),
            Part::Start(size) => {
                format!(" (cut: the first {} of {size} bytes; read the file for more)", text.len())
            }
            Part::End => format!(" (last {} lines)", lines()),
            Part::Listing(entries) => format!(" (directory listing: {} of {entries} names)", lines()),
            Part::Binary => return format!("### `{}`\n\n_(not text; open it yourself)_", path.display()),
            Part::OverBudget => {
                return format!("### `{}`\n\n_(cut: the packet is full; read it yourself)_", path.display());
            }
        };
        format!("### `{}`{note}\n\n{}", path.display(), fenced(text))
    };
    excerpts.iter().map(one).collect::<Vec<_>>().join("\n\n")
}

fn contract(authority: Authority, out_dir: &Path) -> String {
    let files = match authority {
        Authority::ReadOnly => {
            "This job is read-only: change no file, and put everything in your answer.".into()
        }
        Authority::Workspace | Authority::Full => {
            format!("Files that you hand back, other than edits in place, go in `{}`.", out_dir.display())
        }
    };
    format!(
        "{files} Nobody can answer questions during this job, so decide, and say what you assumed. \
         End your answer with the sections `## RESULT`, `## DECISIONS`, `## ARTIFACTS` and `## BLOCKERS`."
    )
}

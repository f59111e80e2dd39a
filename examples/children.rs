//! Leads children: the ladder routes each by its difficulty, and their reports come to one inbox. The two products
//! here stand in for agent CLIs, so none has to be installed.
//!
//!     cargo run --example children

use laneway::{
    JobOutcome, Runtime, Task,
    children::{ChildRequest, NoteDraft, ReportKind},
    config::TierConfig,
    driver::{Driver, Launch, Link, Outcome, Turn, Worker, async_trait},
};

/// Signs its answers with a name, and asks its parent before it touches a schema.
#[derive(Clone, Copy)]
struct Agent(&'static str);

impl Driver for Agent {
    fn worker(&self, _launch: &Launch) -> Box<dyn Worker> {
        Box::new(*self)
    }
}

#[async_trait]
impl Worker for Agent {
    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        if turn.prompt.contains("Redesign the schema") {
            link.ask("May I drop the old table?".into()).await;
        }
        let version = if turn.prompt.contains("Keep v1") { "v1" } else { "any version" };
        Outcome::answer(format!("done by the {} model, for {version}", self.0))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    for answer in lead().await? {
        println!("{answer}");
    }
    Ok(())
}

/// Spawns an easy child and a hard one, answers their questions, and gives their answers.
pub async fn lead() -> Result<Vec<String>, Box<dyn std::error::Error>> {
    let (home, project) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let runtime = Runtime::builder(home.path())
        .driver("large", Agent("large"))
        .driver("small", Agent("small"))
        .ladder([TierConfig::new("deep", "large"), TierConfig::new("quick", "small").ceiling(4)])
        .open()
        .await?;
    let parent = runtime.parent("release", project.path()).await?;

    // A child knows only its task, and the notes that its parent chooses for it.
    let decision = NoteDraft { kind: "decision".into(), text: "Keep v1.".into(), ..NoteDraft::default() };
    let notes = vec![parent.write_note(decision).await?];
    let hard = Task::new("Redesign the schema.").difficulty(9);
    let children = [
        parent.spawn(Task::new("Fix the typos.").difficulty(2)).await?,
        parent.spawn(ChildRequest { notes, ..hard.into() }).await?,
    ];

    while parent.wait_for_reports().await? {
        for report in parent.drain().await? {
            println!("{} from {}", report.kind, report.from);
            if let (ReportKind::Question, Some(child)) = (report.kind, &report.child) {
                parent.supply(child, "No, keep it.").await?;
            }
        }
    }

    let mut answers = Vec::new();
    for child in children {
        match runtime.job(child.job.id)?.outcome() {
            JobOutcome::Answered { answer, .. } => answers.push(answer),
            other => return Err(format!("{} gave no answer: {other:?}", child.job.id).into()),
        }
    }
    runtime.shutdown().await;
    Ok(answers)
}

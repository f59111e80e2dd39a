//! Waiting for a job on behalf of a person, who is shown its worker's questions and may answer them.

use std::{
    io::{self, BufRead, IsTerminal, Write},
    sync::LazyLock,
    time::Duration,
};

use indicatif::{MultiProgress, ProgressDrawTarget};
use laneway_core::{
    JobId,
    api::{Steer, WaitForQuestion},
    base::encoding,
    model::WorkerQuestion,
    view::JobView,
};
use tokio::sync::{
    Mutex,
    mpsc::{UnboundedReceiver, unbounded_channel},
};

use super::{Cli, CommandError, CommandResult};

/// Lines that come this soon were typed ahead, by someone who had not seen the question.
const TYPED_AHEAD: Duration = Duration::from_millis(100);

/// The spinners of the jobs that are being watched. They make way for a question.
pub(super) static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
/// Stdin is left alone until the first question, and then one question at a time has it.
static KEYBOARD: LazyLock<Mutex<UnboundedReceiver<String>>> = LazyLock::new(|| Mutex::new(read_lines()));

impl Cli {
    /// Gives the job once it has ended or needs a person.
    pub(super) async fn wait_with_questions(&mut self, job: JobId) -> CommandResult<JobView> {
        let mut seen = None;
        let can_prompt = io::stdin().is_terminal() && io::stderr().is_terminal();
        loop {
            let now = self.daemon.call(WaitForQuestion { job, seen: seen.clone() }).await?;
            // With no change in its question, it has come back for another reason.
            if now.ended || now.question == seen {
                return Ok(now);
            }
            seen = now.question;
            let Some(asked) = &seen else { continue };
            let wait = laneway_core::base::time::duration_text(asked.until.since(laneway_adapters::now()));
            let question = format!("{job} asks, and waits {wait} for an answer:\n\n{}\n", asked.text.trim());
            if can_prompt {
                let mut keyboard = KEYBOARD.lock().await;
                while let Ok(Some(_)) = tokio::time::timeout(TYPED_AHEAD, keyboard.recv()).await {}
                SPINNERS.clear()?;
                SPINNERS.set_draw_target(ProgressDrawTarget::hidden());
                self.out.eprint(&format!("\n{question}"));
                self.prompt(job, asked, &mut keyboard).await?;
                SPINNERS.set_draw_target(ProgressDrawTarget::stderr());
            } else {
                let advice = format!("To answer: laneway answer {job} TEXT");
                SPINNERS.suspend(|| self.out.eprint(&format!("{question}\n{advice}")));
            }
        }
    }

    /// Sends the next line that is typed, unless the question is settled first.
    async fn prompt(
        &mut self,
        job: JobId,
        asked: &WorkerQuestion,
        keyboard: &mut UnboundedReceiver<String>,
    ) -> CommandResult<()> {
        write!(io::stderr(), "Your answer: ")?;

        let text = tokio::select! {
            biased;
            settled = self.daemon.call(WaitForQuestion { job, seen: Some(asked.clone()) }) => {
                self.out.eprint("\nThe worker no longer waits for it.");
                return settled.map(drop);
            }
            Some(text) = keyboard.recv() => text,
        };
        match self.daemon.call(Steer { job, text }).await {
            // The job may have ended in that moment, and its result is still wanted.
            Err(CommandError::Refused(refusal)) => self.out.eprint(&refusal.message),
            sent => drop(sent?),
        }
        Ok(())
    }
}

/// The lines of stdin that are not blank. A read cannot be cancelled, so it has a thread of its own.
fn read_lines() -> UnboundedReceiver<String> {
    let (sender, lines) = unbounded_channel();
    std::thread::spawn(move || {
        let typed = io::stdin().lock().split(b'\n').map_while(Result::ok);
        let typed = typed.filter_map(|line| Some(encoding::decode(&line)?.trim().to_owned()));
        typed.filter(|line| !line.is_empty()).try_for_each(|line| sender.send(line))
    });
    lines
}

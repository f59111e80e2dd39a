//! The status as lines for a person.

use std::time::Duration;

use console::{Style, measure_text_width};
use laneway_adapters::now;
use laneway_core::{
    Timestamp,
    base::{
        text::{head, listed, listed_up_to},
        time::duration_text,
    },
    model::Verdict,
    view::{BudgetView, JobRow, JobState, Listing, Need, StatusView, TotalSpending},
};

use crate::cli::{
    render::{self, counted, local_time},
    styled::{Line, wrapped},
};

/// Longer lines are hard to read.
const WIDEST: usize = 100;
/// In a short view, the most entries of a list whose entries take several lines.
const LONG_ENTRIES: usize = 5;

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dim();
const COMMAND: Style = Style::new().cyan();

/// How much room the status has.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub width: usize,
    /// The most entries of any list.
    pub rows: usize,
    /// Whether lists and reasons are cut short.
    pub is_short: bool,
    /// The `--since` that was given, if any.
    pub age: Option<Duration>,
}

/// The lines so far.
struct Page {
    layout: Layout,
    /// The column at which all that follows a job's id starts.
    indent: usize,
    lines: Vec<Line>,
}

impl Layout {
    pub fn lines(self, view: &StatusView) -> Vec<Line> {
        let lists = [&view.running, &view.landed, &view.ended, &view.worktrees].map(|list| &list.items);
        let rows = lists.into_iter().flatten().chain(view.needs_you.items.iter().map(|need| &need.job));
        let indent = rows.map(|row| row.id.to_string().len()).max().unwrap_or_default() + 4;
        let mut page =
            Page { layout: Self { width: self.width.min(WIDEST), ..self }, indent, lines: Vec::new() };
        if !view.has_jobs {
            page.text(&PLAIN, "There are no jobs yet. To start:", 0);
            page.command("laneway doctor", 2);
            page.command("laneway run \"a task\"", 2);
            return page.lines;
        }
        let since = format!("since {}", local_time(view.since));
        page.needs(&view.needs_you);
        page.running(view);
        page.landed(&view.landed, &since);
        page.ended(view, &since);
        page.worktrees(&view.worktrees);
        page.spending(view, &since);
        if page.lines.len() == 1 && view.needs_you.count == 0 {
            page.text(&PLAIN, &format!("No job is unfinished, and none has ended {since}."), 0);
            page.command("laneway jobs", 2);
        }
        page.lines
    }

    /// The lines under the time of day, as one of several views in a row.
    pub fn lines_with_time(self, view: &StatusView) -> Vec<Line> {
        let time = Line::new(&DIM, &format!("== {}", render::clock_time(now())));
        [time].into_iter().chain(self.lines(view)).chain([Line::default()]).collect()
    }

    /// At most `height` lines, with lists as long as that allows.
    pub fn lines_within(self, view: &StatusView, height: usize) -> Vec<Line> {
        let longest = self.rows.min(height);
        let mut tries = (1..=longest).rev().map(|rows| Self { rows, ..self }.lines(view));
        tries.find(|lines| lines.len() <= height).unwrap_or_else(|| {
            let mut lines = Self { rows: 1, ..self }.lines(view);
            lines.truncate(height.saturating_sub(1));
            lines.push(Line::new(&DIM, "… `laneway status` shows the rest."));
            lines
        })
    }
}

impl Page {
    fn needs(&mut self, needs: &Listing<Need>) {
        if needs.count == 0 {
            return self.lines.push(Line::new(&BOLD.green(), "Nothing needs you."));
        }
        self.heading(&BOLD.yellow(), "Needs you", needs.count, "");
        let shown = self.first_long(needs);
        for (position, Need { job, alike, behind, .. }) in shown.iter().enumerate() {
            if position > 0 {
                self.lines.push(Line::default());
            }
            self.row(job, &job.state.describe(), 0, "");
            // The reason of an unfinished job is a question, or ends with what to do.
            self.detail(&PLAIN, job.detail.as_deref(), if job.ended { 3 } else { 8 });
            if !alike.is_empty() {
                self.text(&DIM, &format!("The same goes for {}.", listed_up_to(3, alike)), self.indent);
            }
            if *behind > 0 {
                let (verb, cause) = (
                    if *behind == 1 { "waits" } else { "wait" },
                    if alike.is_empty() { "it" } else { "them" },
                );
                self.text(&DIM, &format!("{} {verb} behind {cause}.", counted(*behind, "job")), self.indent);
            }
            self.commands(job);
        }
        if needs.count > shown.len() {
            self.lines.push(Line::default());
        }
        self.more(needs.count - shown.len(), &self.whole_status());
    }

    fn running(&mut self, view: &StatusView) {
        let StatusView { running, queued, waiting, resumes_at, .. } = view;
        if running.count + queued + waiting == 0 {
            return;
        }
        self.heading(&BOLD, "Running", running.count, "");
        let shown = self.first(running);
        let state = |job: &JobRow| match job.state {
            JobState::Running => "working".into(),
            state => state.describe(),
        };
        for job in shown {
            let side = format!("{}, {}", job.lane, age(job.at));
            self.row(job, &state(job), widest(shown, state), &side);
            self.detail(&DIM, job.detail.as_deref(), 1);
        }
        self.more(
            running.count - shown.len(),
            &format!("laneway jobs --status running --limit {}", running.count),
        );
        if *queued > 0 {
            self.text(&PLAIN, &format!("{} queued.", counted(*queued, "job")), 2);
        }
        if let Some(time) = resumes_at {
            let jobs = counted(*waiting, "job");
            self.text(&PLAIN, &format!("{jobs} waiting, to go on from {}.", local_time(*time)), 2);
        }
    }

    fn landed(&mut self, landed: &Listing<JobRow>, since: &str) {
        if landed.count == 0 {
            return;
        }
        self.heading(&BOLD.green(), "Landed", landed.count, since);
        let shown = self.first(landed);
        let place = |job: &JobRow| {
            let commit = job.landed.as_deref().map_or("(no change)", |commit| head(commit, 7));
            format!("{} {commit}", job.onto.as_deref().unwrap_or_default())
        };
        for job in shown {
            self.row(job, &place(job), widest(shown, place), "");
            self.detail(&DIM, job.detail.as_deref(), 1);
        }
        self.more(
            landed.count - shown.len(),
            &format!("laneway jobs --status landed --limit {}", landed.count),
        );
    }

    fn ended(&mut self, view: &StatusView, since: &str) {
        let StatusView { ended, ended_states, .. } = view;
        if ended.count == 0 {
            return;
        }
        self.heading(&BOLD, "Ended", ended.count, since);
        let shown = self.first_long(ended);
        if shown.len() < ended.count {
            let states = ended_states.iter().map(|(state, count)| format!("{count} {}", state.describe()));
            self.text(&PLAIN, &format!("{}.", listed(states)), 2);
        }
        for job in shown {
            self.row(job, &outcome(job), widest(shown, outcome), "");
            let follow_up = job.followed_by.map(|next| format!("{next} took over."));
            let detail = follow_up.into_iter().chain(job.detail.clone()).reduce(|a, b| format!("{a} {b}"));
            self.detail(&DIM, detail.as_deref(), 1);
        }
        self.more(ended.count - shown.len(), &self.whole_status());
    }

    fn worktrees(&mut self, open: &Listing<JobRow>) {
        if open.count == 0 {
            return;
        }
        self.heading(&BOLD, "Open worktrees", open.count, "");
        let shown = self.first_long(open);
        for job in shown {
            self.row(job, &outcome(job), widest(shown, outcome), &format!("{} ago", age(job.at)));
            self.detail(&DIM, job.changes.as_deref().or(Some("no changes")), 1);
            self.commands(job);
        }
        self.more(open.count - shown.len(), &format!("laneway jobs --status open --limit {}", open.count));
    }

    fn spending(&mut self, view: &StatusView, since: &str) {
        let (total, budgets) = (total(&view.spent), &view.budgets);
        if total.is_none() && budgets.count == 0 {
            return;
        }
        self.lines.extend([Line::default(), Line::new(&BOLD, "Spent").and(&DIM, &format!(" {since}"))]);
        self.text(&PLAIN, total.as_deref().unwrap_or("No tokens were reported."), 2);
        let shown = self.first_long(budgets);
        for BudgetView { budget, spent, job, plan, .. } in shown {
            let file = plan.as_ref().and_then(|file| file.file_name());
            let owner = file.map_or(job.to_string(), |name| name.to_string_lossy().into_owned());
            let is_reached = budget.limits.iter().any(|limit| limit.is_reached_by(*spent));
            let text = format!("Budget of {owner}: {}.", render::budget(budget, *spent));
            self.text(&if is_reached { PLAIN.yellow() } else { PLAIN }, &text, 2);
        }
        self.more(budgets.count - shown.len(), &self.whole_status());
    }

    fn first<'a, T>(&self, list: &'a Listing<T>) -> &'a [T] {
        &list.items[..list.items.len().min(self.layout.rows)]
    }

    fn first_long<'a, T>(&self, list: &'a Listing<T>) -> &'a [T] {
        let first = self.first(list);
        if self.layout.is_short { &first[..first.len().min(LONG_ENTRIES)] } else { first }
    }

    fn heading(&mut self, style: &Style, title: &str, count: usize, remark: &str) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        self.lines.push(Line::new(style, title).and(&DIM, format!(" ({count}) {remark}").trim_end()));
    }

    /// A job's id, its `label` in a column of `label_width`, its task, and `side` at the right edge.
    fn row(&mut self, job: &JobRow, label: &str, label_width: usize, side: &str) {
        let width = self.layout.width;
        let gap = " ".repeat(label_width.saturating_sub(measure_text_width(label)) + 2);
        let mut line = Line::new(&PLAIN, &format!("  {:<1$}", job.id.to_string(), self.indent - 2));
        line = line.and(&colour(job.state), label).and(&PLAIN, &gap);
        // The side is left out where it would take the room of the task.
        let room = width.saturating_sub(measure_text_width(side) + 2);
        let has_side = !side.is_empty() && room >= line.width() + 16;
        if let Some(name) = &job.name {
            line = line.and(&BOLD, name).and(&PLAIN, ": ");
        }
        line = line.and(&PLAIN, &job.task).clipped(if has_side { room } else { width });
        if has_side {
            let gap = " ".repeat(room.saturating_sub(line.width()) + 2);
            line = line.and(&PLAIN, &gap).and(&DIM, side);
        }
        self.lines.push(line);
    }

    fn detail(&mut self, style: &Style, detail: Option<&str>, short_lines: usize) {
        let Some(detail) = detail else { return };
        let max_lines = if self.layout.is_short { short_lines } else { usize::MAX };
        self.lines.extend(wrapped(style, detail, self.indent, self.layout.width, max_lines));
    }

    fn text(&mut self, style: &Style, text: &str, indent: usize) {
        self.lines.extend(wrapped(style, text, indent, self.layout.width, usize::MAX));
    }

    fn commands(&mut self, job: &JobRow) {
        if let [first, second] = &job.commands[..] {
            let line = Line::new(&PLAIN, &" ".repeat(self.indent)).and(&COMMAND, first);
            let line = line.and(&DIM, "  or  ").and(&COMMAND, second);
            if line.width() <= self.layout.width {
                return self.lines.push(line);
            }
        }
        job.commands.iter().for_each(|command| self.command(command, self.indent));
    }

    /// A command is there to be copied, so it gives up its indent rather than being cut or wrapped.
    fn command(&mut self, command: &str, indent: usize) {
        let indent = indent.min(self.layout.width.saturating_sub(measure_text_width(command)));
        self.lines.push(Line::new(&PLAIN, &" ".repeat(indent)).and(&COMMAND, command));
    }

    fn more(&mut self, count: usize, command: &str) {
        if count == 0 {
            return;
        }
        let start = Line::new(&DIM, &format!("  {count} more:"));
        if start.width() + 1 + command.len() <= self.layout.width {
            return self.lines.push(start.and(&PLAIN, " ").and(&COMMAND, command));
        }
        self.lines.push(start);
        self.command(command, 4);
    }

    /// The command that lists what this view leaves out.
    fn whole_status(&self) -> String {
        match self.layout.age {
            _ if !self.layout.is_short => "laneway jobs --limit N".into(),
            Some(age) => format!("laneway status --all --since {}", short_duration(age)),
            None => "laneway status --all".into(),
        }
    }
}

fn colour(state: JobState) -> Style {
    use JobState::*;
    match state {
        Landed | Applied | Completed => PLAIN.green(),
        Running | InReview | Landing => PLAIN.blue(),
        Failed | Refuted | Blocked | Retryable | Unapproved | Unlanded => PLAIN.red(),
        Asking | Held | Stalled | CannotLand | WithBlockers => PLAIN.yellow(),
        _ => PLAIN,
    }
}

/// What has come of a job, in as few letters as will do.
fn outcome(job: &JobRow) -> String {
    match (job.state, job.verdict) {
        (JobState::Completed, Verdict::Verified | Verdict::Stale) => job.verdict.to_string(),
        (JobState::WithBlockers, _) => "with blockers".into(),
        (state, _) => state.describe(),
    }
}

fn widest(jobs: &[JobRow], label: impl Fn(&JobRow) -> String) -> usize {
    jobs.iter().map(|job| measure_text_width(&label(job))).max().unwrap_or_default()
}

/// The time since `moment`, in its largest unit.
fn age(moment: Timestamp) -> String {
    let text = duration_text(now().since(moment).max(Duration::from_secs(1)));
    text.split(' ').next().unwrap_or_default().to_owned()
}

/// A duration as one argument.
fn short_duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let whole_unit =
        [(86_400, 'd'), (3600, 'h'), (60, 'm')].into_iter().find(|(size, _)| seconds.is_multiple_of(*size));
    whole_unit.map_or(format!("{seconds}s"), |(size, unit)| format!("{}{unit}", seconds / size))
}

fn total(
    TotalSpending { usage, unpriced_tokens, credits, on_credits, .. }: &TotalSpending,
) -> Option<String> {
    let (input, output) = (render::rounded(usage.input_tokens), render::rounded(usage.output_tokens));
    let has_tokens = usage.input_tokens > 0 || usage.output_tokens > 0;
    let price = usage.cost_usd.map(|cost| match *unpriced_tokens {
        0 => format!("${cost:.2} at list price."),
        tokens => {
            format!("${cost:.2} at list price, and {} tokens with no known price.", render::rounded(tokens))
        }
    });
    let credits = match *credits {
        spent if spent > 0.0 => Some(format!("{spent:.2} paid credits.")),
        _ => on_credits.then(|| "Some of it ran on paid credits or overage.".into()),
    };
    let tokens = has_tokens.then(|| format!("{input} tokens in, {output} out."));
    [tokens, price, credits].into_iter().flatten().reduce(|a, b| format!("{a} {b}"))
}

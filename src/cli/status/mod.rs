//! `laneway status`: all the work at one glance, once or for as long as a person watches.

mod screen;
mod text;

use std::{pin::pin, process::ExitCode, time::Duration};

use laneway_adapters::now;
use laneway_core::{api::GetStatus, view::StatusView};

use self::{screen::Screen, text::Layout};
use super::{Cli, CommandResult, args::duration, jobs::unless_interrupted, styled};

const DEFAULT_AGE: Duration = Duration::from_hours(12);
/// The most entries of a list, for a person.
const SHORT_LIST: usize = 10;
/// The most entries of a list with `--all` or `--json`, which keeps the answer below the socket's limit.
const LONG_LIST: usize = 2000;
/// How often times, and the terminal's size, are brought up to date while no job changes.
const REDRAW: Duration = Duration::from_secs(1);
const GOES_ON: &str = "The jobs go on.";

#[derive(Default, clap::Args)]
pub(super) struct StatusOptions {
    /// Show the jobs that ended within this time, such as 90m or 3d [default: 12h]
    #[arg(long, value_name = "AGE", value_parser = duration)]
    since: Option<Duration>,
    /// Keep it up to date, until Ctrl-C
    #[arg(long, short)]
    watch: bool,
    /// Do not shorten the lists
    #[arg(long)]
    all: bool,
}

impl Cli {
    pub(super) async fn status(mut self, options: StatusOptions) -> CommandResult {
        let limit = if options.all || self.out.json { LONG_LIST } else { SHORT_LIST };
        let request =
            GetStatus { since: now().before(options.since.unwrap_or(DEFAULT_AGE)), limit, seen: None };
        let layout =
            Layout { width: styled::width(), rows: limit, is_short: !options.all, age: options.since };
        let view = self.daemon.call(request.clone()).await?;
        match (options.watch, styled::can_redraw() && !self.out.json) {
            (false, _) => self.out.styled_result(&view, |view| layout.lines(view))?,
            (true, true) => unless_interrupted(self.redraw(request, view, layout), GOES_ON.into()).await?,
            (true, false) => unless_interrupted(self.reprint(request, view, layout), GOES_ON.into()).await?,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// What `laneway` does with no command.
    pub(super) async fn status_with_hint(self) -> CommandResult {
        let out = self.out;
        let code = self.status(StatusOptions::default()).await?;
        if !out.json {
            out.line("\n`laneway --help` lists the commands.")?;
        }
        Ok(code)
    }

    /// Keeps the view on the terminal.
    async fn redraw(
        &mut self,
        request: GetStatus,
        mut view: StatusView,
        layout: Layout,
    ) -> CommandResult<()> {
        let mut screen = Screen::open()?;
        loop {
            let mut next = pin!(self.daemon.call(GetStatus { seen: Some(view.version.clone()), ..request }));
            view = loop {
                let layout = Layout { width: styled::width(), ..layout };
                screen.draw(layout.lines_within(&view, Screen::height()))?;
                if let Ok(next) = tokio::time::timeout(REDRAW, &mut next).await {
                    break next?;
                }
            };
        }
    }

    /// Prints the view anew after each change, for a file or a program.
    async fn reprint(
        &mut self,
        request: GetStatus,
        mut view: StatusView,
        layout: Layout,
    ) -> CommandResult<()> {
        loop {
            self.out.styled_result(&view, |view| layout.lines_with_time(view))?;
            view = self.daemon.call(GetStatus { seen: Some(view.version), ..request }).await?;
        }
    }
}

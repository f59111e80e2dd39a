//! `check_external_job`.

use laneway_core::{Error, text::listed, view::Filter};

use super::{
    Call,
    arguments::{Check, within},
    render,
};

impl Call<'_> {
    pub(super) async fn check(&self, args: Check) -> Result<String, Error> {
        let Some(id) = &args.job_id else { return self.overview(&args).await };
        let mut job = self.supervisor.job(id.parse()?)?;
        job.result_text.take_if(|_| args.include_output == Some(false));
        let mut text = render::job(&job);
        if args.include_stderr == Some(true) {
            text += &render::stderr(&job);
        }
        Ok(text)
    }

    async fn overview(&self, args: &Check) -> Result<String, Error> {
        let filter = Filter {
            lane: args.lane.as_deref().map(str::parse).transpose()?,
            product: args.worker.as_deref().map(str::parse).transpose()?,
            status: args.status.as_deref().map(str::parse).transpose()?,
            limit: within(args.limit.unwrap_or(10), 50),
            ..Filter::default()
        };
        let (counts, jobs) = (self.supervisor.counts()?, self.supervisor.jobs(&filter)?);
        let totals = listed(counts.iter().map(|(status, count)| format!("{count} {status}")));
        let jobs = match (counts.is_empty(), jobs.is_empty()) {
            (true, true) => "No job has been delegated yet.".to_owned(),
            (_, true) => format!("In all: {totals}. None matches this filter."),
            (_, false) => format!("In all: {totals}. The newest that match:\n\n{}", render::jobs(&jobs)),
        };
        let plans =
            self.supervisor.quota(&self.origin.env)?.into_iter().filter(|plan| plan.reading.is_some());
        let plans: String = plans.map(|plan| format!("\n{}", render::plan(&plan))).collect();
        Ok(format!(
            "## Jobs\n\n{jobs}\n\n## Lanes\n\n{}\n{plans}\nSessions with these tools: {}",
            render::lanes(&self.supervisor.lanes(&self.origin.env).await?),
            listed(self.supervisor.sessions()),
        ))
    }
}

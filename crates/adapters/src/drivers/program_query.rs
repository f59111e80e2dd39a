//! Asking a product's program something that needs no model.

use std::{path::PathBuf, time::Duration};

use laneway_core::{
    Failure, FailureKind,
    base::{text, time::duration_text},
    model::{Product, Vars},
    ports::driver::ProductEnv,
};

use super::{
    locate,
    process::{ClippedText, Process, ProcessExit},
};
use crate::paths;

const PATIENCE: Duration = Duration::from_secs(30);

/// An installed product.
pub(super) struct ProgramQuery<'a> {
    pub product: &'a Product,
    pub env: &'a Vars,
    pub program: PathBuf,
}

impl<'a> ProgramQuery<'a> {
    pub fn new(ProductEnv { product, env, .. }: ProductEnv<'a>) -> Result<Self, Failure> {
        Ok(Self { product, env, program: locate::program(product, env)? })
    }

    /// Where the program runs: away from any project, so that no project's settings apply.
    pub fn directory(&self) -> PathBuf {
        paths::user_home(self.env).filter(|home| home.is_dir()).unwrap_or_else(std::env::temp_dir)
    }

    pub fn spawn(&self, args: &[impl ToString]) -> Result<Process, Failure> {
        let args: Vec<_> = args.iter().map(ToString::to_string).collect();
        Process::spawn(&self.program, &args, self.env, &self.directory())
    }

    /// The program's stdout and its exit.
    pub async fn run(&self, args: &[impl ToString]) -> Result<(String, ProcessExit), Failure> {
        let mut process = self.spawn(args)?;
        process.close_stdin();
        let mut stdout = ClippedText::default();
        let output = async {
            while let Some(more) = process.read().await {
                stdout.push(&more);
            }
            Ok((stdout.finish(), process.exit.clone()))
        };
        self.in_time(output).await
    }

    /// The program's stdout, if it succeeds.
    pub async fn stdout(&self, args: &[impl ToString]) -> Result<String, Failure> {
        let (stdout, exit) = self.run(args).await?;
        if exit.code() == Some(0) { Ok(stdout) } else { Err(exit.failure(FailureKind::Error)) }
    }

    pub async fn version(&self) -> Result<String, Failure> {
        Ok(text::one_line(&self.stdout(&["--version"]).await?, 80))
    }

    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| {
            let message =
                format!("{} did not answer within {}", self.program.display(), duration_text(PATIENCE));
            Err(Failure::new(FailureKind::Timeout, message))
        })
    }
}

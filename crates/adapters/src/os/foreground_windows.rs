//! Running a program that takes over this process's console, on Windows.

use std::io;

use process_wrap::tokio::{CommandWrap, JobObject, KillOnDrop};
use tokio::{process::Command, signal::windows};

/// Runs `command` to its end, and gives its exit code. Its job object ends it if this process is killed.
pub async fn run(command: Command) -> io::Result<i32> {
    // The console sends these to the program too, and what they mean is the program's to say.
    let _keys = (windows::ctrl_c()?, windows::ctrl_break()?);
    let mut child = CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?;
    Ok(child.inner_mut().wait().await?.code().unwrap_or(1))
}

//! `daemon.log`, which the daemon and all its keepers write to.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    panic::PanicHookInfo,
    path::{Path, PathBuf},
};

use laneway_adapters::{home::Home, keeper::pool::LOG_LEVEL_VAR, process_env};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

/// At this size the log becomes `daemon.log.old`, in place of the one before.
const LOG_BYTES: u64 = 4 << 20;

/// Sends this process's traces and panics to the log of `home`, or says what is wrong with the level.
pub(super) fn start(home: &Home) -> Result<(), String> {
    let level = match process_env().get(LOG_LEVEL_VAR).map(str::trim) {
        None | Some("") => LevelFilter::WARN,
        Some(name) => name.parse().map_err(|_| {
            format!("{LOG_LEVEL_VAR} is {name:?}; set it to off, error, warn, info, debug or trace")
        })?,
    };
    // Below warnings, libraries trace the messages that they carry, with tasks and keys in them.
    let targets = Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("laneway", level);
    let path = home.service_log();
    let lines = tracing_subscriber::fmt::layer().with_writer(move || Log(path.clone()));
    tracing_subscriber::registry().with(targets).with(lines.log_internal_errors(false)).init();
    std::panic::set_hook(Box::new(log_panic));
    Ok(())
}

fn log_panic(panic: &PanicHookInfo<'_>) {
    // A message that was put together at run time may quote a task.
    let message = panic.payload().downcast_ref::<&str>().unwrap_or(&"");
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    tracing::error!("panicked at {place}, which is a bug in Laneway. {message}");
}

/// Opens the log for each line, since another process may have rotated it. The libraries that rotate by size
/// expect to be the only writer.
struct Log(PathBuf);

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if io::stderr().is_terminal() {
            io::stderr().write_all(super::output::printable(&String::from_utf8_lossy(line)).as_bytes())?;
        }
        rotate(&self.0);
        File::options().create(true).append(true).open(&self.0)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn rotate(path: &Path) {
    let is_full = || path.metadata().is_ok_and(|log| log.len() >= LOG_BYTES);
    // Without the lock, a second process could put the new log in the place of the old one.
    if is_full()
        && let Ok(log) = File::open(path)
        && log.try_lock().is_ok()
        && is_full()
    {
        let _ = fs::rename(path, path.with_added_extension("old"));
    }
}

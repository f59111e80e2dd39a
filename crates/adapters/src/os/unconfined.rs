//! Systems on which Laneway cannot limit a program's writes.

use std::{io, path::PathBuf};

use tokio::process::Command;

pub const ALWAYS_WRITABLE: [&str; 0] = [];

/// There are none, so nothing can start under rules that do not hold.
#[derive(Debug)]
pub enum AccessRules {}

impl AccessRules {
    pub fn is_available() -> bool {
        false
    }

    pub fn limitation() -> Option<&'static str> {
        None
    }

    pub fn allowing(_paths: &[PathBuf], _readable: Option<&[PathBuf]>) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn allows(&self, _path: &std::path::Path) -> bool {
        match *self {}
    }

    pub fn spawn_restricted<T>(&self, _spawn: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        match *self {}
    }

    pub fn impose(&self, _command: &mut Command) {
        match *self {}
    }
}

pub fn can_mount() -> bool {
    false
}

pub fn mount(_: &mut std::process::Command, _: &[super::Mount]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

//! The driver for agents that speak the Agent Client Protocol.

use std::path::Path;

use laneway_core::{
    Failure, FailureKind,
    config::acp::Agent,
    driver::{Launch, Worker},
    view::{Checkup, Model},
};

use super::probe::Probe;

fn unfinished() -> Failure {
    Failure::new(FailureKind::Config, "the ACP driver is not written yet")
}

pub(super) fn worker(_: &Launch, _: &Agent, _home: &Path) -> Result<Box<dyn Worker>, Failure> {
    Err(unfinished())
}

pub(super) async fn examine(_: &Probe<'_>, _: &Agent, _: &mut Checkup) -> Result<(), Failure> {
    Err(unfinished())
}

pub(super) async fn models(_: &Probe<'_>, _: &Agent) -> Result<Vec<Model>, Failure> {
    Err(unfinished())
}

//! Tells the person of damage to the store, whatever command they run.

use std::collections::BTreeSet;

use laneway_core::model::damage::Damage;

use super::output::Output;

/// The findings that a command has printed.
#[derive(Default)]
pub(super) struct ShownDamage(BTreeSet<String>);

impl ShownDamage {
    /// Prints the findings that are new, on stderr.
    pub fn tell(&mut self, damage: &Damage) {
        for line in damage.to_string().lines().filter(|line| self.0.insert((*line).to_owned())) {
            Output::new(false).remark(&format!("warning: {line}"));
        }
    }
}

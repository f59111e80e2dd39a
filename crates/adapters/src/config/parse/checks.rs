//! The config's `checks`, and the limits that belong to them.

use std::{path::PathBuf, time::Duration};

use laneway_core::{
    base::limits,
    model::{
        Check, CheckSettings,
        check::{PROTECT_RULE, is_inner_path},
    },
};

use super::{MINUTE, Node};

pub(super) fn settings(root: &Node) -> CheckSettings {
    let minutes =
        |node: Node| node.number(0.001..=1_000_000.0).map(|count| Duration::from_secs_f64(count * MINUTE));
    let timeout = minutes(root.get("limits").get("checkMinutes")).unwrap_or(Duration::from_mins(10));
    let named = |(name, node): (&str, Node)| {
        let check = |command: Node, timeout, writable_dirs| {
            let line = command.required().text();
            if command.is_text() && line.is_none() {
                command.mistake("must not be empty");
            }
            Some(Check { name: name.to_owned(), command: line?, timeout, writable_dirs, directory: None })
        };
        if node.is_text() {
            return Some((check(node, timeout, Vec::new())?, Vec::new()));
        }
        let protect: Vec<_> = node.get("protect").strings().into_iter().map(PathBuf::from).collect();
        if !protect.iter().all(|path| is_inner_path(path)) {
            node.get("protect").mistake(PROTECT_RULE);
        }
        let timeout = minutes(node.get("timeoutMinutes")).unwrap_or(timeout);
        Some((check(node.get("command"), timeout, node.get("state").strings())?, protect))
    };
    let repairs = root.get("limits").get("repairs").count(0..=limits::REPAIRS as usize);
    CheckSettings {
        named: root.get("checks").members().into_iter().filter_map(named).collect(),
        timeout,
        repairs: repairs.map_or(2, |count| count as u32),
    }
}

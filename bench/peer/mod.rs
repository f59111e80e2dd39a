//! The floor, claw-orchestrator and Laneway in turn, on the same workers, against Laneway's targets.

mod claw;
mod crashes;
mod follow_ups;
mod history;
mod jobs;
mod memory;

use std::time::Duration;

use serde_json::json;

use crate::measure::{figure, in_turn, load, outcome, percentile, print_table};

pub fn all() {
    let parts = [jobs::rows, follow_ups::rows, history::rows, memory::rows, crashes::rows];
    let rows: Vec<Row> = parts.iter().flat_map(|part| part()).collect();

    let heading = ["Measure", "Floor", "claw-orchestrator", "Laneway", "Target", "Reached", ""];
    print_table(
        [heading.map(String::from).to_vec()].into_iter().chain(rows.iter().map(Row::cells)).collect(),
    );
    let rows: Vec<_> = rows.iter().map(Row::json).collect();
    let cores = std::thread::available_parallelism().unwrap();
    println!("\n{}", json!({ "cores": cores, "load": load(), "rows": rows }));
}

struct Row {
    measure: String,
    unit: &'static str,
    floor: Option<f64>,
    peer: Option<f64>,
    laneway: f64,
    target: Target,
}

enum Target {
    /// The peer's figure is at least this many times Laneway's.
    Less(f64),
    /// Laneway's is at least this many times the peer's.
    More(f64),
    /// Laneway adds at most this much to the floor.
    AboveFloor(f64),
    /// Laneway's is at most half as much again as this, its own at a tenth of the size.
    Flat(f64),
    /// Laneway's is this.
    All(f64),
}

impl Row {
    fn milliseconds(measure: &str, [floor, peer, laneway]: [f64; 3], target: Target) -> Self {
        Self { measure: measure.into(), unit: "ms", floor: Some(floor), peer: Some(peer), laneway, target }
    }

    fn without_floor(measure: &str, unit: &'static str, [peer, laneway]: [f64; 2], target: Target) -> Self {
        Self { measure: measure.into(), unit, floor: None, peer: Some(peer), laneway, target }
    }

    /// What was wanted, what was reached, and whether that is enough.
    fn verdict(&self) -> (String, String, bool) {
        let times = |wanted: f64, ratio: f64, way| {
            (format!("{wanted} times {way}"), format!("{} times", figure(ratio)), ratio >= wanted)
        };
        match self.target {
            Target::Less(wanted) => times(wanted, self.peer.unwrap() / self.laneway, "less"),
            Target::More(wanted) => times(wanted, self.laneway / self.peer.unwrap(), "more"),
            Target::AboveFloor(most) => {
                let added = self.laneway - self.floor.unwrap();
                (format!("floor + {most} {}", self.unit), format!("{added:+.1} {}", self.unit), added <= most)
            }
            Target::Flat(smaller) => {
                let growth = self.laneway / smaller;
                ("flat (1.5 times)".into(), format!("{} times", figure(growth)), growth <= 1.5)
            }
            Target::All(all) => (figure(all), figure(self.laneway), self.laneway >= all),
        }
    }

    fn cells(&self) -> Vec<String> {
        let cell = |value: Option<f64>| {
            value.map_or_else(String::new, |value| format!("{} {}", figure(value), self.unit))
        };
        let (wanted, reached, is_met) = self.verdict();
        let [floor, peer, laneway] = [self.floor, self.peer, Some(self.laneway)].map(cell);
        vec![self.measure.clone(), floor, peer, laneway, wanted, reached, outcome(is_met)]
    }

    fn json(&self) -> serde_json::Value {
        let Self { measure, unit, floor, peer, laneway, .. } = self;
        let (target, _, met) = self.verdict();
        json!({ "measure": measure, "unit": unit, "floor": floor, "peer": peer, "laneway": laneway, "target": target, "met": met })
    }
}

/// The median of what each contender says that it took, when they run in turn.
fn medians<const N: usize>(
    rounds: usize,
    rest: Duration,
    mut contenders: [&mut dyn FnMut() -> f64; N],
) -> [f64; N] {
    let times = in_turn(rounds, rest, &mut contenders);
    std::array::from_fn(|n| percentile(&times[n], 50))
}

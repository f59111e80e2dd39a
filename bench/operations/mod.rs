//! Every other operation, through each door, at the usual size and at ten times that.
//!
//! The worker is the tests' stand-in, which starts a few processes of its own. DSH's times are whole milliseconds, by
//! its own records, and leave out its model.

mod doors;
mod scene;
mod scripts;

use laneway::JobId;
use serde_json::Value;

use self::{
    doors::{DOORS, Door, Reply, Request},
    scene::Scene,
    scripts::SCRIPTS,
};
use crate::measure::{count, figure, percentile, print_table};

pub fn all() {
    let (scenes, mut rows) = ([1, 10].map(Scene::new), Vec::new());
    for (column, (name, open)) in DOORS.into_iter().enumerate() {
        eprintln!("Timing through: {name}");
        let mut doors = scenes.each_ref().map(|scene| open(&scene.sandbox));
        for (script, rounds, only) in SCRIPTS {
            if !only.is_empty() && !only.contains(&name) {
                continue;
            }
            // A call through DSH needs a whole turn around it.
            let rounds = if name == "DSH" { rounds.min(3) } else { rounds };
            for _ in 0..count(rounds) {
                for (size, (scene, door)) in scenes.iter().zip(&mut doors).enumerate() {
                    script(&mut Trial { scene, door: door.as_mut(), rows: &mut rows, place: (column, size) });
                }
            }
        }
    }
    report(&rows);
}

/// How an operation's time may change in the larger scene.
#[derive(Clone, Copy)]
enum Growth {
    /// The operation's input is the same, and only what lies around it is larger.
    Flat,
    /// The operation's input is ten times as large.
    Linear,
}

impl Growth {
    /// The margins are for noise.
    fn is_exceeded(self, [usual, larger]: [f64; 2]) -> bool {
        let allowed = match self {
            Self::Flat => 1.5,
            Self::Linear => 12.5,
        };
        larger > usual * allowed + 1.0
    }
}

struct Row {
    name: &'static str,
    growth: Growth,
    /// For each door and size.
    times: [[Vec<f64>; 2]; DOORS.len()],
}

/// One round of a script, through one door, in one scene.
struct Trial<'a> {
    scene: &'a Scene,
    door: &'a mut dyn Door,
    rows: &'a mut Vec<Row>,
    place: (usize, usize),
}

impl Trial<'_> {
    /// Times a request, whose reply must hold `expected`.
    fn ask(
        &mut self,
        name: &'static str,
        growth: Growth,
        request: Request,
        expected: &str,
    ) -> Option<String> {
        let reply = self.door.ask(&request)?;
        Some(self.record(name, growth, reply, expected))
    }

    /// Times a call of a tool, whose reply must hold `expected`.
    fn tool(
        &mut self,
        name: &'static str,
        growth: Growth,
        (tool, args): (&str, Value),
        expected: &str,
    ) -> Option<String> {
        let reply = self.door.tool(tool, args)?;
        Some(self.record(name, growth, reply, expected))
    }

    fn record(&mut self, name: &'static str, growth: Growth, (took, text): Reply, expected: &str) -> String {
        let is_right = text.to_lowercase().contains(expected) && !text.contains("Not done");
        assert!(is_right, "{name}, {}: no `{expected}` in {text:.600}", DOORS[self.place.0].0);
        let index = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.rows.push(Row { name, growth, times: Default::default() });
            self.rows.len() - 1
        });
        self.rows[index].times[self.place.0][self.place.1].push(took);
        text
    }
}

/// The newest job that a reply names.
fn job_in(reply: &str) -> JobId {
    let number = |rest: &str| rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
    JobId(reply.split("ext-").skip(1).filter_map(number).max().unwrap_or_else(|| panic!("no job in {reply}")))
}

fn report(rows: &[Row]) {
    let heading = ["Milliseconds: usual, and ten times the size", "May grow"]
        .into_iter()
        .chain(DOORS.map(|(name, _)| name));
    let (mut table, mut flagged) = (vec![heading.map(String::from).collect()], Vec::new());
    for Row { name, growth, times } in rows {
        let mut cells =
            vec![name.to_string(), if matches!(growth, Growth::Flat) { "no" } else { "10 times" }.into()];
        for ((door, _), times) in DOORS.iter().zip(times) {
            if times[0].is_empty() {
                cells.push(String::new());
                continue;
            }
            let medians = times.each_ref().map(|times| percentile(times, 50));
            let mut cell = medians.map(figure).join(", ");
            if growth.is_exceeded(medians) {
                flagged.push(format!("  {name}, {door}: {:.1} times", medians[1] / medians[0]));
                cell = format!("**{cell}**");
            }
            cells.push(cell);
        }
        table.push(cells);
    }
    print_table(table);
    match flagged.as_slice() {
        [] => println!("\nNothing grows faster than its input."),
        _ => println!("\nThese grow faster than their input:\n{}", flagged.join("\n")),
    }
}

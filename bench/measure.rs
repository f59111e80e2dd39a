//! Clocks and gauges.

use std::{
    fs,
    time::{Duration, Instant},
};

pub fn is_quick() -> bool {
    std::env::args().any(|arg| arg == "--quick")
}

/// `full`, or a tenth of it in a quick run.
pub fn count(full: usize) -> usize {
    if is_quick() { full.div_ceil(10) } else { full }
}

/// Runs the contenders in turn, so that all see the same machine, with an untimed `rest` before each run. Each
/// says what it took. A tenth more rounds come first, to warm up.
pub fn in_turn(rounds: usize, rest: Duration, contenders: &mut [impl FnMut() -> f64]) -> Vec<Vec<f64>> {
    let (rounds, mut times) = (count(rounds), vec![Vec::new(); contenders.len()]);
    let warm_up = rounds.div_ceil(10);
    for round in 0..warm_up + rounds {
        for (run, times) in contenders.iter_mut().zip(&mut times) {
            std::thread::sleep(rest);
            let took = run();
            times.extend((round >= warm_up).then_some(took));
        }
    }
    times
}

/// Something to time, under its name.
pub type Contender<'a> = (&'a str, &'a mut dyn FnMut());

/// Times the contenders in turn, and prints each beside the first.
pub fn race(rounds: usize, contenders: &mut [Contender]) {
    race_with_rest(rounds, Duration::ZERO, contenders);
}

/// Times runs, with an untimed pause before each.
pub fn race_with_rest(rounds: usize, rest: Duration, contenders: &mut [Contender]) {
    let mut runs: Vec<_> = contenders.iter_mut().map(|(_, run)| || milliseconds(&mut **run)).collect();
    let times = in_turn(rounds, rest, &mut runs);
    let floor = percentile(&times[0], 50);
    for ((name, _), times) in contenders.iter().zip(&times) {
        let (median, slow) = (percentile(times, 50), percentile(times, 99));
        println!(
            "  {name:<44}{median:>8.2} ms  p99 {slow:>7.2}  {:>5.1}x  {:>+7.2} ms",
            median / floor,
            median - floor
        );
    }
}

pub fn milliseconds(run: impl FnOnce()) -> f64 {
    timed(run).0
}

/// The milliseconds that `run` took, and what it gave.
pub fn timed<T>(run: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let value = run();
    (start.elapsed().as_secs_f64() * 1000.0, value)
}

pub fn percentile(times: &[f64], percent: usize) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) * percent / 100]
}

/// A figure from `/proc/<pid>/status`, such as `VmRSS`, or `Pss` from its `smaps_rollup`, in megabytes. A process
/// that has ended has none.
pub fn megabytes(pid: u32, field: &str) -> f64 {
    let file = if field == "Pss" { "smaps_rollup" } else { "status" };
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.map_or(0.0, |value| value.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0)
}

/// The machine's load over the last minute.
pub fn load() -> f64 {
    fs::read_to_string("/proc/loadavg").unwrap().split(' ').next().unwrap().parse().unwrap()
}

/// A figure to about three digits.
pub fn figure(value: f64) -> String {
    match value.abs() {
        _ if value.fract() == 0.0 => format!("{value}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

/// The cell that says whether a target is met.
pub fn outcome(is_met: bool) -> String {
    if is_met { "met" } else { "**missed**" }.into()
}

/// Prints a Markdown table, whose first row is its heading.
pub fn print_table(mut rows: Vec<Vec<String>>) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap();
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    rows.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
    for row in rows {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        println!("| {} |", cells.join(" | "));
    }
}

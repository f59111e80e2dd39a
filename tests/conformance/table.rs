//! The support table in the manual.

use crate::{ROWS, products::PRODUCTS};

const MANUAL: &str = include_str!("../../docs/products.md");

/// Its header and its rows, as cells.
fn table() -> Vec<Vec<&'static str>> {
    let lines = MANUAL.lines().skip_while(|line| !line.starts_with("| Case |"));
    let rows = lines.take_while(|line| line.starts_with('|')).filter(|line| !line.starts_with("|-"));
    rows.map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

/// Prints a scenario's cells for `scripts/conformance`, and compares them with the manual's.
#[track_caller]
pub fn check<const N: usize>(product: &str, rows: [&str; N], found: [String; N]) {
    for (row, cell) in rows.iter().zip(&found) {
        let place = ROWS.concat().iter().position(|it| it == row).unwrap();
        println!("\ncell|{place}|{row}|{product}|{cell}");
    }
    let table = table();
    let column = table[0].iter().position(|name| *name == product).unwrap();
    let documented = rows.map(|row| table.iter().find(|cells| cells[0] == row).unwrap()[column]);
    assert_eq!(found, documented, "{product} differs from docs/products.md in {rows:?}");
}

#[test]
fn the_manual_claims_nothing_that_is_not_run() {
    let table = table();
    assert_eq!(table[0][1..], PRODUCTS);
    assert_eq!(Vec::from_iter(table[1..].iter().map(|cells| cells[0])), ROWS.concat());
}

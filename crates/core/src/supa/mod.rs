//! Sessions that lead children: their roles, their children, their mail and their shared ledger.

pub mod child;
pub mod gathering;
pub mod ledger;
pub mod mail;
pub mod pack;
pub mod session;

/// A number in lower-case base 36, for short ids that still sort roughly by time.
fn base36(mut number: u64) -> String {
    let mut digits = Vec::new();
    while number > 0 || digits.is_empty() {
        digits.extend(char::from_digit((number % 36) as u32, 36));
        number /= 36;
    }
    digits.into_iter().rev().collect()
}

/// Refuses a report or a note that is blank or too large.
fn check_text(what: &str, text: &str) -> Result<(), crate::Error> {
    if text.trim().is_empty() {
        return Err(crate::Error::Usage(format!("{what} needs some `text`")));
    }
    let advice = "put the material in a file, and name that";
    crate::Error::check_bytes(what, text.len() as u64, crate::limits::NOTE_BYTES as u64, advice)
}

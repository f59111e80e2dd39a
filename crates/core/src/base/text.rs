//! Shortening text without splitting a character, and saying so.

use std::borrow::Cow;

/// The first `max` bytes of `text`, with `…` if there was more.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max { text.into() } else { format!("{}…", head(text, max)).into() }
}

/// Both ends of `text`, `max` bytes in all, around a note of how much is missing.
pub fn clip_middle(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    let (start, end) = (head(text, max / 2), tail(text, max / 2));
    format!("{start}\n[… {} bytes cut …]\n{end}", text.len() - start.len() - end.len()).into()
}

/// At most the first `max` bytes.
pub fn head(text: &str, max: usize) -> &str {
    &text[..text.floor_char_boundary(max)]
}

/// At most the last `max` bytes.
pub fn tail(text: &str, max: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max))..]
}

/// The start of `text` on one line, for a list or a table.
pub fn one_line(text: &str, max: usize) -> String {
    let text = clip(text.trim(), max);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// `text` in a Markdown code fence that nothing inside it can close.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

/// `text` as one word for a POSIX shell, in quotes if it needs them.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"/._-:@".contains(&b));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Items separated by commas.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The first `max` items separated by commas, and the number of the rest.
pub fn listed_up_to<T: ToString>(max: usize, items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let first = listed(items.by_ref().take(max));
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Whether `word` stands in `text`, and not as a part of a longer one.
pub fn has_word(text: &str, word: &str) -> bool {
    let is_inside = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone =
        |(at, _)| !text[..at].ends_with(is_inside) && !text[at + word.len()..].starts_with(is_inside);
    !word.is_empty() && text.match_indices(word).any(stands_alone)
}

/// Whether `value` can go on a command line as a model, effort, speed or thread id without being taken
/// for an option.
pub fn is_safe_argument(value: &str) -> bool {
    (1..=crate::base::limits::NAME_BYTES).contains(&value.len())
        && !value.starts_with('-')
        && !value.contains(char::is_control)
}

/// A number in lower-case base 36, for short ids that still sort roughly by time.
pub(crate) fn base36(mut number: u64) -> String {
    let mut digits = Vec::new();
    while number > 0 || digits.is_empty() {
        digits.extend(char::from_digit((number % 36) as u32, 36));
        number /= 36;
    }
    digits.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(clip("泳道泳道", 7), "泳道…");
        assert_eq!(clip_middle("泳道泳道", 8), "泳\n[… 6 bytes cut …]\n道");
    }

    #[test]
    fn a_fence_outgrows_its_content() {
        assert_eq!(fenced("a\n````\nb\n"), "`````\na\n````\nb\n`````");
    }
}

//! What an answer says under the `## BLOCKERS` that its packet asks for.

use crate::base::text::{clip, has_word};

/// The most that a job's record keeps of the section.
const KEPT_BYTES: usize = 1000;
const TITLE: &str = "blockers";
const OTHER_TITLES: [&str; 3] = ["result", "decisions", "artifacts"];
/// A first clause that is one of these says that there are none.
const NONE: [&str; 13] = [
    "0",
    "nil",
    "no",
    "no issues",
    "not applicable",
    "not blocked",
    "nothing",
    "nothing to report",
    "there are none",
    "不适用",
    "无",
    "暂无",
    "没有",
];
/// After a "none", one of these names an exception.
const EXCEPTIONS: [&str; 10] =
    ["apart from", "aside from", "besides", "but", "except", "however", "other than", "但", "不过", "除了"];

/// What the last such section of `answer` holds, unless that amounts to "none".
pub fn reported(answer: &str) -> Option<String> {
    let section = last_section(answer);
    let has_words = |line: &&&str| fence(line).is_none() && line.contains(char::is_alphanumeric);
    let mut paragraphs =
        section.split(|line| line.trim().is_empty()).filter(|it| it.iter().any(|line| has_words(&line)));
    let mut lines = paragraphs.next()?.iter().filter(has_words);
    let first = lines.clone().map(|line| line.to_lowercase()).collect::<Vec<_>>().join("\n");
    // A later paragraph is a remark on the work, unless it begins by taking the "none" back.
    let second = paragraphs.next().map(|it| it.concat().to_lowercase()).unwrap_or_default();
    let has_exception = EXCEPTIONS.iter().any(|word| {
        (if word.is_ascii() { has_word(&first, word) } else { first.contains(word) })
            || second.trim_start().starts_with(word)
    });
    let opening = lines.next()?;
    let has_more_items = lines.any(|line| is_item(line)) || (is_item(opening) && is_item(&second));
    let is_none = says_none(opening) && !has_exception && !has_more_items;
    (!is_none).then(|| clip(section.join("\n").trim(), KEPT_BYTES).into_owned())
}

fn is_item(line: &str) -> bool {
    ["- ", "* ", "1.", "2."].iter().any(|mark| line.trim_start().starts_with(mark))
}

fn last_section(answer: &str) -> Vec<&str> {
    let (mut section, mut open_level, mut open_fence) = (Vec::new(), None, None);
    for line in answer.lines() {
        if let Some(opening) = open_fence {
            open_fence
                .take_if(|_| fence(line).is_some_and(|it| it.starts_with(opening) && it == line.trim()));
        } else if let Some(rest) = after_title(line, TITLE) {
            (section, open_level) = (vec![rest], Some(heading_level(line).unwrap_or(usize::MAX)));
            continue;
        } else if is_rule(line) && section.iter().all(|line| line.trim().is_empty()) {
            continue;
        } else {
            open_fence = fence(line);
            open_level.take_if(|level| ends_section(line, *level));
        }
        if open_level.is_some() {
            section.push(line);
        }
    }
    section
}

fn ends_section(line: &str, level: usize) -> bool {
    heading_level(line).is_some_and(|other| other <= level)
        || is_rule(line)
        || OTHER_TITLES.iter().any(|title| after_title(line, title) == Some(""))
}

/// The rest of `line`, if it is a heading with this title in any of Markdown's styles, or a label.
fn after_title<'a>(line: &'a str, title: &str) -> Option<&'a str> {
    let is_emphasis = |c: char| c.is_whitespace() || "*_#".contains(c);
    // A quotation or code is not the worker's own heading.
    let text = line.trim_start_matches(|c: char| !c.is_alphabetic() && !">`\"'".contains(c));
    let (_, rest) =
        text.split_at_checked(title.len()).filter(|(word, _)| word.eq_ignore_ascii_case(title))?;
    let mut rest = rest.trim_start_matches(is_emphasis);
    if rest.starts_with(['(', '（']) {
        rest = rest.split_once([')', '）'])?.1.trim_start_matches(is_emphasis);
    }
    let rest = rest
        .strip_prefix([':', '：', '—', '–'])
        .or(rest.strip_prefix("- "))
        .or(rest.is_empty().then_some(""));
    rest.map(|rest| rest.trim_start_matches(is_emphasis))
}

fn heading_level(line: &str) -> Option<usize> {
    let (marks, _) = line.split_once(' ')?;
    (!marks.is_empty() && marks.bytes().all(|mark| mark == b'#')).then_some(marks.len())
}

fn is_rule(line: &str) -> bool {
    let line = line.trim();
    line.len() >= 3 && line.chars().all(|mark| "-*_=".contains(mark))
}

/// The marks with which `line` opens or closes a block of code.
fn fence(line: &str) -> Option<&str> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| "`~".contains(*mark))?;
    let rest = line.trim_start_matches(mark);
    line.strip_suffix(rest).filter(|marks| marks.len() >= 3 && !rest.contains(mark))
}

/// Judges by the first clause. Wording that is not known counts as a blocker, so that a person reads it.
fn says_none(line: &str) -> bool {
    let line = line
        .to_lowercase()
        .replace("n/a", "none")
        .replace(" - ", "—")
        .replace("n't", " not")
        .replace("n’t", " not");
    let mut clauses = line.split(|c| ".,;:!(—–。，；：！（".contains(c));
    let clause = clauses.find(|clause| clause.contains(char::is_alphabetic)).unwrap_or(&line);
    let words: Vec<_> =
        clause.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    // As in "no known blockers" and "I did not encounter any blockers".
    let denies_blocking = (0..words.len()).any(|at| {
        let mut phrase = words[at..].iter().take(4).take_while(|word| !["a", "the", "this"].contains(word));
        let is_denial = match words[at..] {
            ["no" | "nothing", ..] | ["not", "blocking", ..] => true,
            ["not", ..] => phrase.clone().any(|word| *word == "any"),
            _ => false,
        };
        is_denial && phrase.any(|word| ["blocker", "blockers", "blocking"].contains(word))
    });
    let denies_in_chinese = clause.contains('阻')
        && (clause.contains("没有") || clause.contains("无阻") || clause.contains("暂无"));
    (words.first() == Some(&"none") && words.get(1) != Some(&"of"))
        || NONE.contains(&&*words.join(" "))
        || denies_blocking
        || denies_in_chinese
}

#[cfg(test)]
mod tests {
    use super::*;

    fn under_heading(body: &str) -> Option<String> {
        reported(&format!("## RESULT\nDone.\n\n## BLOCKERS\n{body}\n"))
    }

    #[test]
    fn the_ways_to_say_none_are_no_blocker() {
        #[rustfmt::skip]
        let bodies = [
            "", "-", "—", "None", "- none.", "* **None**", "_None._", "(none)", "`none`", "1. None", "N/A", "n/a.",
            "Nil", "0", "✅ None", "None.\r", "None. All tests pass.", "None — all done", "None - all done",
            "None at this time.", "None for this change; the linter was not run.", "None encountered.",
            "None.\n\nLet me know if you want more.", "No.", "No blockers.", "No known blockers remain.",
            "There are no blocking issues.", "I didn't encounter any blockers.", "Nothing to report.",
            "Nothing is blocking this task.", "Not applicable", "Not blocked.", "None observed.",
            "No functional blockers.", "No issues.", "There are none.", "None.\n\nThe build passed:\n- 42 tests, but slowly", "```text\nnone\n```",
            "无", "- 无。", "暂无", "没有", "无阻塞项", "目前没有任何阻碍。", "无（全部完成）", "不适用",
        ];
        for body in bodies {
            assert_eq!(under_heading(body), None, "{body:?}");
        }
    }

    #[test]
    fn anything_else_is_one() {
        #[rustfmt::skip]
        let bodies = [
            "- The database is down.\n- `DATABASE_URL` is not set.", "None of the tests can run.",
            "No network access.", "No access to the registry", "Nothing compiles.", "Not found: config.yml",
            "None, except that I could not push.", "Nonexistent branch `main`", "Blocked.", "403",
            "### Credentials\nThe key is missing.", "```\n# it fails\nerror: denied\n```",
            "No progress: the database is down.", "None. However, the push was refused.",
            "Nothing to install from: the registry is blocked.", "- None for step 1\n- Step 2: the key is missing",
            "Could not bypass the block on a host", "None.\n\nHowever, the key is missing.",
            "I could not resolve the blocker: the database is down.", "Could not fix blocking test failures",
            "No fix for the blocker", "- None for step 1\n\n- Step 2: the key is missing",
            "无，但是无法推送。", "无法连接数据库", "没有写入权限", "- 缺少密钥",
        ];
        for body in bodies {
            assert_eq!(under_heading(body).as_deref(), Some(body));
        }
    }

    #[test]
    fn the_section_is_found_as_models_write_it() {
        for (answer, expected) in [
            ("## BLOCKERS\r\n\r\n- no key\r\n- no host\r\n", Some("- no key\n- no host")),
            ("**BLOCKERS**\nno key", Some("no key")),
            ("**Blockers:** no key", Some("no key")),
            ("- **Blockers**: no key", Some("no key")),
            ("BLOCKERS: no key", Some("no key")),
            ("### 4. 🚧 **Blockers** ###\nno key", Some("no key")),
            ("## BLOCKERS — no key", Some("no key")),
            ("## BLOCKERS（阻塞项）\nno key", Some("no key")),
            ("Blockers\n--------\nno key", Some("no key")),
            ("## BLOCKERS\nno key\n## NOTES\nmore", Some("no key")),
            ("**BLOCKERS**\nno key\n\n**ARTIFACTS**\nnone", Some("no key")),
            ("## BLOCKERS\nno key\n\n---\nBye.", Some("no key")),
            ("## BLOCKERS\nno key\n```md\n## BLOCKERS\nNone", Some("no key\n```md\n## BLOCKERS\nNone")),
            ("```ls``` failed\n## BLOCKERS\nno key", Some("no key")),
            ("## BLOCKERS\nNone\n\n---\n\n# Repair 1\n\n## BLOCKERS\nno key", Some("no key")),
            ("## BLOCKERS\nno key\n\n---\n\n# Repair 1\n\n## BLOCKERS\nNone", None),
            ("## BLOCKERS: None", None),
            ("## BLOCKERS (none)", None),
            ("## BLOCKERS\n\n## NOTES\nmore", None),
            ("Like this:\n```md\n## BLOCKERS\nno key\n```\nDone.", None),
            ("````\n```\n## BLOCKERS\nno key\n```\n````", None),
            ("## BLOCKERS\nNone\n\n~~~\n## BLOCKERS\nno key\n~~~", None),
            ("> ## BLOCKERS\n> no key", None),
            ("`## BLOCKERS` is parsed now.", None),
            ("Blockers are listed in the tracker.", None),
            ("## Blockers of the release\nno key", None),
            ("泳道泳道泳道", None),
        ] {
            assert_eq!(reported(answer).as_deref(), expected, "{answer:?}");
        }
    }

    #[test]
    fn a_long_section_is_cut() {
        assert_eq!(under_heading(&"x".repeat(5000)), Some("x".repeat(KEPT_BYTES) + "…"));
    }
}

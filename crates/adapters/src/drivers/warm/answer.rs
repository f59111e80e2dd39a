//! One answer, out of all that the model says in a job's turns.

use std::mem::take;

use laneway_core::base::{limits, text};

/// How the answer that a packet asks for begins.
const HEADING: &str = "## RESULT";
/// A longer reply to a reminder is a new answer, unless it begins with a choice in capitals.
const MAX_SHORT_REPLY_BYTES: usize = 200;

/// A turn's answer. A steer that comes after the model has concluded adds to it, and does not replace it.
#[derive(Default)]
pub struct Answer {
    /// The answer before [`Self::allow_rewrite`].
    earlier: String,
    concluded: String,
    /// The last thing that the model said.
    pub latest: String,
    expects_choice: bool,
}

/// The model's reply to a reminder of what it has left running.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum BackgroundWorkReply {
    Wait,
    Done,
}

impl Answer {
    pub fn conclude(&mut self) {
        append(&mut self.concluded, take(&mut self.latest));
    }

    /// Lets what the model says next take the place of the answer so far.
    pub fn allow_rewrite(&mut self) {
        self.earlier = self.take_all();
    }

    /// Lets what the model says next be a new answer, or a [`BackgroundWorkReply`] that leaves the old one as it is.
    pub(super) fn expect_choice(&mut self) {
        self.allow_rewrite();
        self.expects_choice = true;
    }

    /// The expected choice, unless another turn has followed it. A new answer counts as [`BackgroundWorkReply::Done`].
    pub(super) fn take_choice(&mut self) -> Option<BackgroundWorkReply> {
        self.conclude();
        if !take(&mut self.expects_choice) {
            return None;
        }
        let reply = self.concluded.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (word, rest) = reply.split_at(reply.find(|c: char| !c.is_alphabetic()).unwrap_or(reply.len()));
        let is_plain = reply.len() <= MAX_SHORT_REPLY_BYTES || word == word.to_uppercase();
        let (choice, rest) = match &*word.to_lowercase() {
            first if is_plain && asks_to_wait(first, reply) => {
                (BackgroundWorkReply::Wait, rest.split_once('\n').unwrap_or_default().1)
            }
            "done" | "ok" if is_plain => {
                (BackgroundWorkReply::Done, rest.trim_start_matches(|c| " *_.,:;!—-".contains(c)))
            }
            _ => return Some(BackgroundWorkReply::Done),
        };
        let rest = rest.trim().to_owned();
        self.concluded = take(&mut self.earlier);
        append(&mut self.concluded, rest);
        Some(choice)
    }

    pub fn finish(mut self) -> String {
        let answer = self.take_all();
        if answer.len() > limits::ANSWER_BYTES {
            return text::clip_middle(&answer, limits::ANSWER_BYTES).into_owned();
        }
        answer
    }

    fn take_all(&mut self) -> String {
        self.take_choice();
        let (mut earlier, later) = (take(&mut self.earlier), take(&mut self.concluded));
        // A remark on some late news must not replace a whole report.
        if later.is_empty() || (earlier.contains(HEADING) && !later.contains(HEADING)) {
            append(&mut earlier, later);
            return earlier;
        }
        later
    }
}

/// Whether the model itself means to wait. A server may be "waiting" too.
fn asks_to_wait(first_word: &str, reply: &str) -> bool {
    const PHRASES: [&str; 6] =
        ["'ll wait", "will wait", "let's wait", "let me wait", "i'm waiting", "still waiting"];
    let has_phrase = || {
        let reply = reply.to_lowercase().replace('’', "'");
        PHRASES.iter().any(|phrase| reply.contains(phrase))
    };
    match first_word {
        "wait" | "waiting" => true,
        "done" => false,
        _ => reply.len() <= MAX_SHORT_REPLY_BYTES && has_phrase(),
    }
}

fn append(text: &mut String, more: String) {
    if text.is_empty() {
        *text = more;
    } else if !more.is_empty() {
        text.extend(["\n\n", &more]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_answer_replaces_an_earlier_one_unless_it_is_only_a_remark_on_a_report() {
        for (earlier, later, expected) in [
            ("started", "built", "built"),
            ("started", "", "started"),
            ("## RESULT a", "## RESULT b", "## RESULT b"),
            ("## RESULT a", "noted", "## RESULT a\n\nnoted"),
        ] {
            let mut answer = Answer { latest: earlier.into(), ..Answer::default() };
            answer.allow_rewrite();
            answer.latest = later.into();
            assert_eq!(answer.finish(), expected);
        }
    }

    #[test]
    fn a_choice_is_no_part_of_the_answer() {
        for (reply, choice, expected) in [
            ("**WAIT** for the build", BackgroundWorkReply::Wait, "first"),
            ("Wait.", BackgroundWorkReply::Wait, "first"),
            (
                "DONE\n\nAs to your message: yes.",
                BackgroundWorkReply::Done,
                "first\n\nAs to your message: yes.",
            ),
            ("Waiting for the build to finish.", BackgroundWorkReply::Wait, "first"),
            ("OK, I'll wait for the build.", BackgroundWorkReply::Wait, "first"),
            ("Waiting for the build; it is not done yet.", BackgroundWorkReply::Wait, "first"),
            ("It is not done, so I’ll wait.", BackgroundWorkReply::Wait, "first"),
            (
                "It is up and waiting for requests.",
                BackgroundWorkReply::Done,
                "It is up and waiting for requests.",
            ),
            ("DONE. No need to wait.", BackgroundWorkReply::Done, "first\n\nNo need to wait."),
            ("Done, but the build failed.", BackgroundWorkReply::Done, "first\n\nbut the build failed."),
            ("构建失败，请先安装依赖。", BackgroundWorkReply::Done, "构建失败，请先安装依赖。"),
            ("Waiters are served.", BackgroundWorkReply::Done, "Waiters are served."),
        ] {
            let mut answer = Answer { latest: "first".into(), ..Answer::default() };
            answer.expect_choice();
            answer.latest = reply.into();
            assert_eq!((answer.take_choice(), &*answer.finish()), (Some(choice), expected));
        }
    }
}

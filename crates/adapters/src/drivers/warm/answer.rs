//! One answer, out of all that the model says in a job's turns.

use std::mem::take;

use laneway_core::{limits, text};

/// How the answer that a packet asks for begins.
const HEADING: &str = "## RESULT";

/// A turn's answer. A steer that comes after the model has concluded adds to it, and does not replace it.
#[derive(Default)]
pub struct Answer {
    /// The answer before [`Self::reopen`].
    earlier: String,
    concluded: String,
    /// The last thing that the model said.
    pub latest: String,
    expects_choice: bool,
}

/// The model's reply to a reminder of what it has left running.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Wait,
    Done,
}

impl Answer {
    pub fn conclude(&mut self) {
        append(&mut self.concluded, take(&mut self.latest));
    }

    /// Lets what the model says next take the place of the answer so far.
    pub fn reopen(&mut self) {
        self.earlier = self.take_all();
    }

    /// Lets what the model says next be a new answer, or a [`Choice`] that leaves the old one as it is.
    pub(super) fn expect_choice(&mut self) {
        self.reopen();
        self.expects_choice = true;
    }

    /// The expected choice, unless another turn has followed it. A new answer counts as [`Choice::Done`].
    pub(super) fn take_choice(&mut self) -> Option<Choice> {
        self.conclude();
        if !take(&mut self.expects_choice) {
            return None;
        }
        let reply = self.concluded.trim();
        let word =
            reply.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
        let is_choice = matches!(word, "WAIT" | "DONE") || !reply.contains(char::is_whitespace);
        let choice = if is_choice && word.eq_ignore_ascii_case("wait") { Choice::Wait } else { Choice::Done };
        if is_choice {
            let rest = reply.split_once('\n').map_or("", |(_, rest)| rest.trim()).to_owned();
            self.concluded = take(&mut self.earlier);
            append(&mut self.concluded, rest);
        }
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
            answer.reopen();
            answer.latest = later.into();
            assert_eq!(answer.finish(), expected);
        }
    }

    #[test]
    fn a_choice_is_no_part_of_the_answer() {
        for (reply, choice, expected) in [
            ("**WAIT** for the build", Choice::Wait, "first"),
            ("Wait.", Choice::Wait, "first"),
            ("DONE\n\nAs to your message: yes.", Choice::Done, "first\n\nAs to your message: yes."),
            ("Wait times are down.", Choice::Done, "Wait times are down."),
        ] {
            let mut answer = Answer { latest: "first".into(), ..Answer::default() };
            answer.expect_choice();
            answer.latest = reply.into();
            assert_eq!((answer.take_choice(), &*answer.finish()), (Some(choice), expected));
        }
    }
}

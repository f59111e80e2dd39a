//! Adds readings up. Each window, charge and balance keeps the newest word on it, in whatever order they come.
//!
//! A clock can be wrong, so a time in the future proves nothing. What is known with such a time yields to any news,
//! and news with such a time can close the gate but not open it.

use std::{slice, time::Duration};

use crate::{
    Timestamp,
    model::{Credits, ModelBilling, QuotaReading, Window},
};

/// How far two clocks may differ and both be right.
const CLOCK_SLACK: Duration = Duration::from_mins(1);
/// A reset that is this much later than a window's length allows is not believed.
const LONGEST_CLOCK_ERROR: Duration = Duration::from_hours(24 * 7);

impl QuotaReading {
    /// Takes in `news`, which may be sparse, late or wrongly dated.
    pub fn merge(&mut self, news: Self, now: Timestamp) {
        self.fix_read_times(now);
        let Self { at, mut windows, credits, charges, models } = news;
        for window in &mut windows {
            let latest = now + window.length() + LONGEST_CLOCK_ERROR;
            window.resets_at.take_if(|reset| *reset > latest);
        }
        merge_parts(&mut self.windows, windows, at, now);
        merge_parts(&mut self.charges, charges, at, now);
        if credits != Credits::UNKNOWN {
            merge_part(&mut self.credits, credits, at, now);
        }
        let windows = self.windows.iter().map(|window| window.read_at);
        let times =
            windows.chain(self.charges.iter().map(|charge| charge.read_at)).chain([self.credits.read_at]);
        self.at = times.flatten().filter(|time| *time > Timestamp(0)).max().unwrap_or(at).min(now);
        *self = std::mem::take(self).adding_models(models);
    }

    /// Whether the reading's time is so far after `now` that some clock must be wrong.
    pub fn is_from_future(&self, now: Timestamp) -> bool {
        is_future(self.at, now)
    }

    /// Gives each fact a time of its own, and takes that away from those that claim to be from the future.
    fn fix_read_times(&mut self, now: Timestamp) {
        let at = self.at;
        for window in self.windows.iter_mut().filter(|window| is_future(window.read_at.unwrap_or(at), now)) {
            window.resets_at = window.resets_at.or(Some(now + window.length()));
        }
        fix_read_times_of(&mut self.windows, at, now);
        fix_read_times_of(&mut self.charges, at, now);
        fix_read_times_of(slice::from_mut(&mut self.credits), at, now);
    }
}

/// One part of a reading, which later news replaces as a whole.
trait ReadingPart {
    fn read_at(&mut self) -> &mut Option<Timestamp>;
    fn has_subject_of(&self, other: &Self) -> bool;
    /// Whether it holds up every job that `other` does.
    fn is_as_strict_as(&self, other: &Self, now: Timestamp) -> bool;
}

fn is_future(time: Timestamp, now: Timestamp) -> bool {
    time > now + CLOCK_SLACK
}

fn fix_read_times_of<F: ReadingPart>(facts: &mut [F], at: Timestamp, now: Timestamp) {
    for fact in facts {
        let read_at = fact.read_at().get_or_insert(at);
        if is_future(*read_at, now) {
            *read_at = Timestamp(0);
        }
    }
}

fn merge_parts<F: ReadingPart>(known: &mut Vec<F>, news: Vec<F>, at: Timestamp, now: Timestamp) {
    for mut news in news {
        if let Some(known) = known.iter_mut().find(|known| known.has_subject_of(&news)) {
            merge_part(known, news, at, now);
        } else {
            cap_read_at(&mut news, at, now);
            known.push(news);
        }
    }
}

fn merge_part<F: ReadingPart>(known: &mut F, mut news: F, at: Timestamp, now: Timestamp) {
    let (known_at, claimed) = (known.read_at().unwrap_or_default(), cap_read_at(&mut news, at, now));
    let is_better = if is_future(claimed, now) {
        news.is_as_strict_as(known, now)
    } else {
        claimed >= known_at || known_at > now
    };
    if is_better {
        *known = news;
    }
}

/// Dates `news` no later than `now`, and gives the time that it claimed.
fn cap_read_at<F: ReadingPart>(news: &mut F, at: Timestamp, now: Timestamp) -> Timestamp {
    let claimed = news.read_at().unwrap_or(at);
    *news.read_at() = Some(claimed.min(now));
    claimed
}

impl ReadingPart for Window {
    fn read_at(&mut self) -> &mut Option<Timestamp> {
        &mut self.read_at
    }

    fn has_subject_of(&self, other: &Self) -> bool {
        (self.minutes, &self.model) == (other.minutes, &other.model)
    }

    fn is_as_strict_as(&self, other: &Self, now: Timestamp) -> bool {
        self.used_percent >= other.used_percent || other.expiry(now) <= now
    }
}

impl ReadingPart for Credits {
    fn read_at(&mut self) -> &mut Option<Timestamp> {
        &mut self.read_at
    }

    fn has_subject_of(&self, _: &Self) -> bool {
        true
    }

    fn is_as_strict_as(&self, other: &Self, _: Timestamp) -> bool {
        self.available >= other.available
    }
}

impl ReadingPart for ModelBilling {
    fn read_at(&mut self) -> &mut Option<Timestamp> {
        &mut self.read_at
    }

    fn has_subject_of(&self, other: &Self) -> bool {
        self.model == other.model
    }

    fn is_as_strict_as(&self, other: &Self, _: Timestamp) -> bool {
        self.on_credits >= other.on_credits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp(100_000_000);
    const HOUR: Duration = Duration::from_hours(1);

    fn reading(at: Timestamp, windows: &[(u64, f64)]) -> QuotaReading {
        let window = |&(minutes, used_percent)| Window { minutes, used_percent, ..Window::default() };
        QuotaReading { windows: windows.iter().map(window).collect(), ..QuotaReading::empty(at) }
    }

    fn merged(all: impl IntoIterator<Item = (QuotaReading, Timestamp)>) -> QuotaReading {
        let mut known = QuotaReading::empty(Timestamp(0));
        all.into_iter().for_each(|(news, now)| known.merge(news, now));
        known
    }

    #[test]
    fn a_sparse_update_leaves_the_rest_as_it_was() {
        let credits = Credits { available: true, balance: Some(5.0), read_at: None };
        let whole = QuotaReading { credits, ..reading(NOW.before(HOUR), &[(300, 10.0), (10_080, 20.0)]) };
        let known = merged([(whole, NOW), (reading(NOW, &[(300, 100.0)]), NOW)]);
        assert_eq!(
            known.describe(NOW),
            "5h 100% (resets in 5h 0m), 7d 20% (resets in 6d 23h), 5 credits left; read 0ms ago"
        );
    }

    #[test]
    fn a_late_reading_counts_where_nothing_newer_is_known() {
        let known = merged([
            (reading(NOW.before(HOUR * 2), &[(300, 10.0), (10_080, 80.0)]), NOW),
            (reading(NOW, &[(300, 30.0)]), NOW),
            (reading(NOW.before(HOUR), &[(300, 20.0), (10_080, 100.0)]), NOW),
        ]);
        assert_eq!(known.windows.iter().map(|window| window.used_percent).collect::<Vec<_>>(), [30.0, 100.0]);
    }

    #[test]
    fn what_was_read_while_the_clock_was_fast_hides_nothing_later() {
        let early = (reading(NOW + HOUR, &[(300, 10.0)]), NOW + HOUR);
        let known = merged([early, (reading(NOW, &[(300, 95.0)]), NOW)]);
        assert_eq!(known.describe(NOW), "5h 95% (resets in 5h 0m); read 0ms ago");
    }

    #[test]
    fn news_from_the_future_can_close_the_gate_but_not_open_it() {
        let after =
            |used| merged([(reading(NOW, &[(300, 95.0)]), NOW), (reading(NOW + HOUR, &[(300, used)]), NOW)]);
        assert_eq!([10.0, 100.0].map(|used| after(used).windows[0].used_percent), [95.0, 100.0]);
        assert_eq!(after(100.0).spent_until(NOW), Some(NOW + HOUR * 5));
    }
}

//! Moments as plain values. Callers read the clock; this crate never does.

use derive_more::Display;
use std::{
    ops::Add,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[display("{:.0}", self.civil())]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// From seconds since the Unix epoch.
    pub fn from_seconds(seconds: u64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    /// The time from `earlier` to this moment, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// The moment `duration` before this one.
    #[must_use]
    pub fn before(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }

    /// The UTC date, as `2027-01-31`.
    pub fn day(self) -> String {
        self.civil().strftime("%F").to_string()
    }

    /// In RFC 3339, with milliseconds.
    pub fn to_rfc3339(self) -> String {
        format!("{:.3}", self.civil())
    }

    fn civil(self) -> jiff::Timestamp {
        let millis = i64::try_from(self.0).unwrap_or(i64::MAX);
        jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(millis(time.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + Duration::from_millis(time.civil().as_millisecond().unsigned_abs())
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

/// The moment that a person in `zone` means by `text` at `now`: `07:00`, `8h`, `2027-01-05 07:00` or RFC 3339.
pub fn parse_moment(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, BadMoment> {
    let (text, local) = (text.trim().to_ascii_lowercase(), now.civil().to_zoned_datetime(zone.clone()));
    let next_time_of_day = || {
        let formats = ["%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p"];
        let text = text.replace(' ', "");
        let time = formats.iter().find_map(|format| jiff::civil::Time::strptime(format, &text).ok())?;
        let day = if time > local.time() { local.date() } else { local.date().tomorrow().ok()? };
        day.to_datetime(time).to_zoned_datetime(zone.clone()).ok()
    };
    let after_span = || local.checked_add(text.parse::<jiff::Span>().ok()?).ok();
    let in_zone = || text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(zone.clone()).ok();
    let moment = text.parse::<jiff::Timestamp>().ok();
    let moment =
        moment.or_else(|| Some(next_time_of_day().or_else(after_span).or_else(in_zone)?.timestamp()));
    let moment = moment.and_then(|moment| u64::try_from(moment.as_millisecond()).ok()).map(Timestamp);
    moment.filter(|moment| *moment > now).ok_or(BadMoment)
}

/// Text that names no moment in the future.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("write a time that is still to come, such as 07:00, 8h or 2027-01-31T07:00")]
pub struct BadMoment;

/// The duration that a person means by `text`, such as `90s`, `1h30m` or `7d`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Some(jiff::Span::new()) } else { text.to_ascii_lowercase().parse().ok() };
    let duration = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let duration = duration.and_then(|duration| duration.try_into().ok());
    duration.ok_or("write a time with its unit, such as 90s, 1h30m or 7d")
}

/// A duration in whole milliseconds.
pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// A duration for people, in its two largest units: `850ms`, `4m 10s`, `2d 3h`.
pub fn duration_text(duration: Duration) -> String {
    let s = duration.as_secs();
    match s {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{s}s"),
        60..3600 => format!("{}m {}s", s / 60, s % 60),
        3600..86_400 => format!("{}h {}m", s / 3600, s % 3600 / 60),
        _ => format!("{}d {}h", s / 86_400, s % 86_400 / 3600),
    }
}

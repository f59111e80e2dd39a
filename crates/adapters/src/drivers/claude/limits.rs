//! Claude Code's readings of a plan: its event after a request, and its reply to `get_usage`.

use std::collections::BTreeMap;

use laneway_core::{
    Timestamp,
    model::{Credits, ModelBilling, QuotaReading, Window},
};
use serde::Deserialize;
use serde_json::Value;

use crate::drivers::parse_time;

#[derive(Deserialize)]
pub struct RateLimitEvent {
    rate_limit_info: RateLimit,
    written_at: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RateLimit {
    status: String,
    /// The window that decided the status.
    rate_limit_type: String,
    resets_at: Option<u64>,
    overage_status: Option<String>,
    /// Credits pay because that window is spent.
    is_using_overage: bool,
    /// Credits pay, for whatever reason.
    overage_in_use: bool,
    unified_windows: BTreeMap<String, Option<WindowUsage>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WindowUsage {
    utilization: Option<f64>,
    resets_at: Option<u64>,
}

impl RateLimitEvent {
    /// When the limit that refused the request resets.
    pub fn limit_resets_at(&self) -> Option<Timestamp> {
        let info = &self.rate_limit_info;
        let is_refused = info.status == "rejected" && !info.is_using_overage;
        info.resets_at.filter(|_| is_refused).map(Timestamp::from_seconds)
    }

    /// What the event says, after a request to `model`.
    pub fn reading(&self, model: &str) -> QuotaReading {
        let info = &self.rate_limit_info;
        let used = |name: &str, share: f64, reset: Option<u64>| Window {
            used_percent: (share * 1e4).round() / 1e2,
            resets_at: reset.map(Timestamp::from_seconds),
            ..named_window(name).unwrap_or_else(|| weekly(family(model)))
        };
        // A window that names no model is known to cover this one only if it decided the status.
        let is_known = |name: &String| named_window(name).is_some() || *name == info.rate_limit_type;
        let shares = info.unified_windows.iter().filter(|(name, _)| is_known(name));
        let window = |(name, share): (&String, &Option<WindowUsage>)| {
            Some(used(name, share.as_ref()?.utilization?, share.as_ref()?.resets_at))
        };
        let at = self.written_at.as_deref().and_then(parse_time).unwrap_or_else(crate::now);
        let windows = shares.filter_map(window).collect();
        let mut reading = QuotaReading { windows, ..QuotaReading::empty(at) }.adding_models([model]);
        if info.is_using_overage && reading.spent_until(at).is_none() {
            reading.windows.push(used(&info.rate_limit_type, 1.0, info.resets_at));
        }
        let pays = info.is_using_overage || info.overage_in_use;
        let is_allowed = info.overage_status.as_ref().map(|status| status.starts_with("allowed"));
        if pays || is_allowed.is_some() {
            reading.credits = Credits { available: pays || is_allowed == Some(true), ..Credits::default() };
        }
        // Once the plan is spent, credits pay for every model, which says nothing of this one.
        if reading.spent_until(at).is_none() && info.status != "rejected" {
            let on_credits = info.overage_in_use;
            reading.charges.push(ModelBilling { model: model.into(), on_credits, read_at: None });
        }
        reading
    }
}

/// The reading in a reply to `get_usage`. Only a login that Claude Code made itself gets one.
pub fn usage_reading(reply: &Value, at: Timestamp) -> Option<QuotaReading> {
    let limits = &reply["rate_limits"];
    let window = |window: Option<Window>, row: &Value, percent: &str| {
        let resets_at = row["resets_at"].as_str().and_then(parse_time);
        Some(Window { used_percent: row[percent].as_f64()?, resets_at, ..window? })
    };
    let named =
        limits.as_object()?.iter().filter_map(|(name, row)| window(named_window(name), row, "utilization"));
    let of_model = |name: &Value| name.as_str().map(|name| weekly(family(name)));
    let rows = |key: &str| limits[key].as_array().into_iter().flatten();
    let listed =
        rows("model_scoped").filter_map(|row| window(of_model(&row["display_name"]), row, "utilization"));
    let scoped = rows("limits").filter(|row| row["kind"] == "weekly_scoped");
    let scoped =
        scoped.filter_map(|row| window(of_model(&row["scope"]["model"]["display_name"]), row, "percent"));

    let mut reading = QuotaReading::empty(at);
    let credits = limits["extra_usage"]["is_enabled"].as_bool();
    let credits = credits.map_or(Credits::UNKNOWN, |available| Credits { available, ..Credits::default() });
    let windows = named.chain(listed).chain(scoped).collect();
    reading.merge(QuotaReading { windows, credits, ..QuotaReading::empty(at) }, at);
    Some(reading)
}

/// The window with this name, if the name says what it covers.
fn named_window(name: &str) -> Option<Window> {
    match name {
        "five_hour" => Some(Window { minutes: 5 * 60, ..Window::default() }),
        "seven_day" => Some(Window { minutes: 7 * 24 * 60, ..Window::default() }),
        "seven_day_opus" => Some(weekly("opus".into())),
        "seven_day_sonnet" => Some(weekly("sonnet".into())),
        _ => None,
    }
}

fn weekly(family: String) -> Window {
    Window { minutes: 7 * 24 * 60, model: Some(family), ..Window::default() }
}

/// `opus`, of `claude-opus-5-6` and of `Opus 5.6` alike.
fn family(model: &str) -> String {
    let model = model.to_lowercase();
    let mut words = model.split(|c: char| !c.is_ascii_alphabetic());
    words.find(|word| !matches!(*word, "" | "claude")).unwrap_or(&model).to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const AT: Timestamp = Timestamp(1_000_000);

    fn after(info: Value, model: &str) -> QuotaReading {
        let event = json!({ "rate_limit_info": info, "written_at": AT.to_rfc3339() });
        serde_json::from_value::<RateLimitEvent>(event).unwrap().reading(model)
    }

    fn pays_for(reading: &QuotaReading, model: &str) -> bool {
        QuotaReading { models: vec![model.into()], ..reading.clone() }.is_on_credits(AT)
    }

    #[test]
    fn credits_that_pay_beside_an_unspent_plan_are_a_fact_about_that_model() {
        let info = json!({ "status": "allowed", "rateLimitType": "overage", "overageInUse": true });
        let reading = after(info, "claude-fable-5-2");
        assert!(pays_for(&reading, "claude-fable-5-2") && !pays_for(&reading, "claude-opus-5-6"));
    }

    #[test]
    fn one_models_spent_allowance_leaves_the_week_as_it_is() {
        for claim in ["seven_day_overage_included", "seven_day_opus"] {
            let windows = json!({ "seven_day": { "utilization": 0.6 } });
            let info = json!({ "status": "rejected", "rateLimitType": claim, "isUsingOverage": true, "unifiedWindows": windows });
            let reading = after(info, "claude-opus-5-6");
            assert!(reading.describe(AT).starts_with("7d 60% (resets in 7d 0h), 7d opus 100%"));
            assert!(pays_for(&reading, "opus") && !pays_for(&reading, "haiku") && reading.charges.is_empty());
        }
    }

    #[test]
    fn a_usage_reply_gives_each_window_once_with_its_model() {
        let fable = json!({ "kind": "weekly_scoped", "percent": 100, "scope": { "model": { "display_name": "Fable" } } });
        let limits = json!({
            "five_hour": { "utilization": 12, "resets_at": "1970-01-01T01:16:40.123456+00:00" },
            "seven_day_opus": null,
            "model_scoped": [{ "display_name": "Fable 5", "utilization": 100 }],
            "limits": [fable],
            "extra_usage": { "is_enabled": true, "utilization": 2 },
        });
        assert_eq!(
            usage_reading(&json!({ "rate_limits": limits }), AT).unwrap().describe(AT),
            "5h 12% (resets in 1h 0m), 7d fable 100% (resets in 7d 0h), paid overage is on; read 0ms ago"
        );
        assert_eq!(usage_reading(&json!({ "rate_limits": null }), AT), None);
    }
}

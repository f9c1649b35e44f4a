//! Times, durations and counts.

use chrono::DateTime;

use super::{MISSING, Markup};
use crate::base::clock::{self, DAY_US, HOUR_US, MILLISECOND_US, MINUTE_US, SECOND_US};

pub trait Number {
    fn number(&self) -> Option<i64>;
}

macro_rules! numbers {
    ($($integer:ty),+) => {$(
        impl Number for $integer {
            fn number(&self) -> Option<i64> {
                i64::try_from(*self).ok()
            }
        }
    )+};
}

numbers!(i32, i64, u32, u64, usize);

impl<T: Number> Number for Option<T> {
    fn number(&self) -> Option<i64> {
        self.as_ref()?.number()
    }
}

impl<T: Number> Number for &T {
    fn number(&self) -> Option<i64> {
        T::number(self)
    }
}

/// A moment, in UTC until the script puts it in the viewer's zone. UTC stays in its tooltip.
pub fn time(time_us: impl Number) -> Markup {
    moment(time_us, "time", |it| utc(it, "%b %-d, %H:%M:%S UTC"))
}

pub fn time_of_day(time_us: impl Number) -> Markup {
    moment(time_us, "clock", |it| utc(it, "%H:%M:%S UTC"))
}

pub fn date(time_us: impl Number) -> Markup {
    moment(time_us, "date", |it| utc(it, "%b %-d, %Y"))
}

/// `5 min ago`, or `in 3 d`.
pub fn ago(time_us: impl Number) -> Markup {
    moment(time_us, "ago", |it| {
        let passed = clock::now_us().saturating_sub(it);
        let amount = match passed.saturating_abs() {
            span if span < MINUTE_US => format!("{} s", span / SECOND_US),
            span if span < HOUR_US => format!("{} min", span / MINUTE_US),
            span if span < 2 * DAY_US => format!("{} h", span / HOUR_US),
            span => format!("{} d", span / DAY_US),
        };
        if passed < 0 { format!("in {amount}") } else { format!("{amount} ago") }
    })
}

fn moment(time_us: impl Number, form: &str, words: impl Fn(i64) -> String) -> Markup {
    Markup(time_us.number().map_or(MISSING.to_owned(), |it| {
        let (exact, words) = (clock::rfc3339(it), words(it));
        format!(r#"<time datetime="{exact}" title="{exact}" data-form="{form}">{words}</time>"#)
    }))
}

/// In one of chrono's formats.
pub fn utc(time_us: i64, format: &str) -> String {
    DateTime::from_timestamp_micros(time_us).unwrap_or_default().format(format).to_string()
}

pub fn duration(duration_us: impl Number) -> String {
    let Some(span) = duration_us.number() else { return MISSING.to_owned() };
    let two_units = |large, large_name, small, small_name| match span % large / small {
        0 => format!("{} {large_name}", span / large),
        rest => format!("{} {large_name} {rest} {small_name}", span / large),
    };
    let words = match span {
        ..9_950 => format!("{:.1} ms", span as f64 / MILLISECOND_US as f64),
        9_950..999_500 => format!("{:.0} ms", span as f64 / MILLISECOND_US as f64),
        999_500..MINUTE_US => format!("{:.1} s", span as f64 / SECOND_US as f64),
        MINUTE_US..HOUR_US => two_units(MINUTE_US, "min", SECOND_US, "s"),
        HOUR_US..DAY_US => two_units(HOUR_US, "h", MINUTE_US, "min"),
        _ => two_units(DAY_US, "d", HOUR_US, "h"),
    };
    words.replace(' ', "\u{a0}")
}

/// `12,345`
pub fn count(number: impl Number) -> String {
    let Some(number) = number.number() else { return MISSING.to_owned() };
    let mut digits = number.to_string();
    let first = usize::from(number < 0);
    for at in (first + 1..=digits.len().saturating_sub(3)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1 call`, `2 calls`
pub fn counted(number: impl Number, noun: &str) -> String {
    format!("{} {noun}{}", count(&number), if number.number() == Some(1) { "" } else { "s" })
}

pub fn bytes(size: impl Number) -> String {
    match size.number() {
        None => MISSING.to_owned(),
        Some(size @ ..1_000) => format!("{size}\u{a0}B"),
        Some(size @ ..999_950) => format!("{:.1}\u{a0}kB", size as f64 / 1e3),
        Some(size @ ..999_950_000) => format!("{:.1}\u{a0}MB", size as f64 / 1e6),
        Some(size) => format!("{:.1}\u{a0}GB", size as f64 / 1e9),
    }
}

/// `part` as a percentage of `whole`. Only nothing shows as 0%.
pub fn share(part: impl Number, whole: impl Number) -> String {
    let (Some(part), Some(whole @ 1..)) = (part.number(), whole.number()) else {
        return MISSING.to_owned();
    };
    match 100.0 * part as f64 / whole as f64 {
        0.0 => "0%".to_owned(),
        ..0.05 => "<0.1%".to_owned(),
        percent @ ..9.95 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_write_them() {
        let counts = [0, 999, 1_000, -123, -1_234_567].map(count);
        assert_eq!(counts, ["0", "999", "1,000", "-123", "-1,234,567"]);
        let durations = [400, 12_400, 999_600, 61 * SECOND_US, 2 * HOUR_US].map(duration);
        let durations = durations.map(|it| it.replace('\u{a0}', " "));
        assert_eq!(durations, ["0.4 ms", "12 ms", "1.0 s", "1 min 1 s", "2 h"]);
        let shares = [share(0, 5), share(1, 100_000), share(1, 40), share(1, 0)];
        assert_eq!(shares, ["0%", "<0.1%", "2.5%", MISSING]);
    }
}

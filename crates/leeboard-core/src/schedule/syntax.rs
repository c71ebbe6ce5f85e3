//! Reads cron as KEDA does, through robfig/cron, by rewriting the forms that croner refuses or reads differently.
//!
//! Everything else reaches croner as it was written, so its own additions, such as `L` and `@daily`, work too.

use croner::Cron;
use croner::errors::CronError;
use croner::parser::{CronParser, Seconds, Year};

/// Where a step with no end, such as `0/30`, ends in each field. The week ends on Saturday, not on a second Sunday.
const LAST_VALUES: [u8; 5] = [59, 23, 31, 12, 6];
/// A step of this size already leaves only the first value of any field.
const LONGEST_STEP: u64 = 60;

/// Takes off a prefix such as `CRON_TZ=Asia/Tokyo`, and returns the time zone that it names.
pub(super) fn split_time_zone(text: &str) -> (Option<&str>, &str) {
    let prefixed = text.trim_start().strip_prefix("CRON_TZ=").or(text.trim_start().strip_prefix("TZ="));
    match prefixed.and_then(|rest| rest.split_once(' ')) {
        None => (None, text),
        // Go's names for the schedule's own zone, and for UTC.
        Some(("Local", fields)) => (None, fields),
        Some(("", fields)) => (Some("UTC"), fields),
        Some((zone, fields)) => (Some(zone), fields),
    }
}

pub(super) fn parse(text: &str) -> Result<Cron, CronError> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
    let fields: Vec<&str> = text.split_whitespace().collect();
    let [_, _, days, _, weekdays] = fields[..] else { return parser.build().parse(text) };

    // A day must match either of the two day fields, unless one of them is a wildcard. A leading `+` asks for both.
    let needs_both = has_wildcard(days) || has_wildcard(weekdays) || weekdays.starts_with('+');
    let rewritten: Vec<String> = fields.iter().zip(LAST_VALUES).map(|(field, last)| rewrite(field, last)).collect();
    parser.dom_and_dow(needs_both).build().parse(&rewritten.join(" "))
}

/// One of a field's comma-separated items: a value or a range, and perhaps a step.
struct CronItem<'a> {
    first: &'a str,
    last: Option<&'a str>,
    step: Option<&'a str>,
}

impl<'a> CronItem<'a> {
    fn new(text: &'a str) -> Self {
        let (range, step) = split(text, '/');
        let (first, last) = split(range, '-');
        Self { first: unsigned(first), last: last.map(unsigned), step }
    }

    fn is_whole_range(&self) -> bool {
        matches!(self.first, "*" | "?")
    }

    /// The same item in croner's terms.
    fn rewritten(&self, last_value: u8) -> String {
        let first = self.first;
        let range = match self.last {
            _ if self.is_whole_range() => "*".to_owned(),
            // croner would read this as Sunday to the next Sunday.
            Some(last) if last.eq_ignore_ascii_case("sun") && (first.eq_ignore_ascii_case(last) || first == "0") => {
                "0-0".to_owned()
            }
            Some(last) => format!("{first}-{last}"),
            None if self.step.is_some() => format!("{first}-{last_value}"),
            None => first.to_owned(),
        };
        match self.step {
            Some(step) => match step.parse::<u64>() {
                Ok(number) => format!("{range}/{}", number.min(LONGEST_STEP)),
                Err(_) => format!("{range}/{step}"),
            },
            // croner takes a bare `*` only as a whole field.
            None if self.is_whole_range() => "*/1".to_owned(),
            None => range,
        }
    }
}

fn rewrite(field: &str, last_value: u8) -> String {
    if matches!(field, "*" | "?") {
        return "*".to_owned();
    }
    field.split(',').map(|item| CronItem::new(item).rewritten(last_value)).collect::<Vec<_>>().join(",")
}

/// `*/1` is a wildcard as `*` is, and `*/2` is not.
fn has_wildcard(field: &str) -> bool {
    let mut items = field.split(',').map(CronItem::new);
    items.any(|item| item.is_whole_range() && item.step.is_none_or(|step| step.parse() == Ok(1u64)))
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn unsigned(number: &str) -> &str {
    number.strip_prefix('+').unwrap_or(number)
}

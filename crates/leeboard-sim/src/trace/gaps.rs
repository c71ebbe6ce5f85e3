//! Puts a column in order of time, checks its values and deals with its gaps.

use jiff::{SignedDuration, Timestamp};

use super::{Column, Gaps, Sample, TraceFile, quote};
use crate::Error;

pub(super) fn settle(
    source: &TraceFile,
    column: Column,
    notes: &mut Vec<String>,
) -> Result<Vec<(Timestamp, f64)>, Error> {
    let (name, mut samples) = (quote(&column.name), column.samples);
    samples.sort_by_key(|sample| sample.time);
    check(source, &name, &samples)?;
    let step = usual_step(&samples);
    let policy = source.options.gaps;
    let mut points: Vec<(Timestamp, f64)> = Vec::with_capacity(samples.len());
    let (mut count, mut first, mut in_gap) = (0, None, false);
    for (at, sample) in samples.iter().enumerate() {
        // Half a step of slack lets scrape times jitter.
        let before = at.checked_sub(1).map(|at| samples[at].time);
        let skipped = before.filter(|before| sample.time.duration_since(*before) > step + step / 2);
        let skipped = skipped.map(|before| leeboard_core::after(before, step));
        if let Some(from) = skipped.or(sample.value().is_none().then_some(sample.time)) {
            if policy == Gaps::Refuse {
                let cause = match skipped {
                    Some(_) => {
                        format!("{name} has a gap from {from} until {}, where its usual step is {step:#}", sample.time)
                    }
                    None => format!("{name} has a gap: no value at {from}"),
                };
                return Err(
                    source.error(sample.line(), format!("{cause}; fill it, or pass --gaps hold or --gaps zero"))
                );
            }
            count += usize::from(!in_gap);
            first.get_or_insert((sample.line(), from));
        }
        in_gap = sample.value().is_none();
        let filler = if policy == Gaps::Zero { Some(0.0) } else { points.last().map(|point| point.1) };
        if let Some((from, filler)) = skipped.zip(filler) {
            // A value holds until the next, so one point fills a gap of any length.
            points.push((from, filler));
            // The last value lasts as long as the one before it, which must be a step and not the whole gap.
            let until = sample.time.checked_sub(step).ok().filter(|until| at + 1 == samples.len() && *until > from);
            points.extend(until.map(|until| (until, filler)));
        }
        points.extend(sample.value().or(filler).map(|value| (sample.time, value)));
    }
    if let Some((line, from)) = first {
        let gaps = if count == 1 { format!("1 gap, at {from}") } else { format!("{count} gaps, the first at {from}") };
        let done = match (policy, samples[0].value()) {
            (Gaps::Zero, _) => "read as zero",
            (_, Some(_)) => "the value before is held",
            (_, None) => "it starts at its first value, and after that the value before is held",
        };
        notes.push(source.say(line, format!("{name} has {gaps}; {done}")));
    }
    Ok(points)
}

fn check(source: &TraceFile, name: &str, samples: &[Sample]) -> Result<(), Error> {
    for sample in samples {
        if let Some(value) = sample.value().filter(|value| *value < 0.0 || !value.is_finite()) {
            let cause = format!("{name} is {value} at {}; load must be finite and not negative", sample.time);
            return Err(source.error(sample.line(), cause));
        }
    }
    if let Some(pair) = samples.windows(2).find(|pair| pair[0].time == pair[1].time) {
        let other = pair[0].line().map_or_else(|| format!("in {name}"), |line| format!("here and on line {line}"));
        let cause = format!(
            "the time {} appears twice, {other}; keep one row for each time, in UTC, with a column for each zone",
            pair[1].time
        );
        return Err(source.error(pair[1].line(), cause));
    }
    if samples.iter().filter(|sample| sample.value().is_some()).count() < 2 {
        return Err(
            source.error(None, format!("{name} needs at least two values; export a longer range, or leave it out"))
        );
    }
    Ok(())
}

/// The median, since a few gaps or extra rows must not move it.
fn usual_step(samples: &[Sample]) -> SignedDuration {
    let mut steps: Vec<_> = samples.windows(2).map(|pair| pair[1].time.duration_since(pair[0].time)).collect();
    let middle = (steps.len() - 1) / 2;
    *steps.select_nth_unstable(middle).1
}

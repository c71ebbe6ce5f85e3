//! The figures and charts of a replay through queues.

use maud::{Markup, html};

use super::{ChartAxes, HEIGHT, period, title};
use crate::{Outcome, QueuePoint, Report};

pub(super) fn results(report: &Report) -> Markup {
    html! {
        (table(report))
        p.note {
            (period(report))
            "The wait is what 99% of the work waited at most, in whole rounds. Pods count from when they are ordered. "
            "An HPA asks for backlog ÷ threshold pods, as KEDA does. "
            "Hindsight has the fewest pods that let nothing wait, with no delay."
        }
        (waits(report))
        (capacities(report))
    }
}

fn table(report: &Report) -> Markup {
    html! {
        table {
            thead { tr {
                @for heading in Report::QUEUE_HEADINGS { th scope="col" { (heading) } }
            } }
            tbody { @for policy in &report.policies { tr {
                th scope="row" { (title(policy)) }
                @for figure in policy.queue_figures().into_iter().flatten() { td { (figure) } }
            } } }
        }
    }
}

fn waits(report: &Report) -> Markup {
    let axes = ChartAxes::new(report, "Seconds", points(report).map(|point| point.wait));
    let chart = |policy: &Outcome, curve: &[QueuePoint]| {
        let seconds = curve.iter().map(|point| point.wait);
        let label = format!("{}: the longest wait is {} seconds", title(policy), seconds.clone().fold(0.0, f64::max));
        let drawing = plot(curve, html! { path.overload d=(axes.area(seconds)) {} });
        // Nothing waits in hindsight.
        html! { @if policy.name != "hindsight" { (axes.figure(title(policy), &label, drawing)) } }
    };
    html! {
        h2 { "The wait" }
        p.note { "These charts share their axes. Each step shows the longest wait in its span of time." }
        (sections(report, &html! { li.overload { "Longest wait" } }, chart))
    }
}

fn capacities(report: &Report) -> Markup {
    let axes = ChartAxes::new(report, "Pods", points(report).map(|point| point.arrivals.max(point.capacity)));
    let chart = |policy: &Outcome, curve: &[QueuePoint]| {
        let paths = html! {
            path.load d=(axes.area(curve.iter().map(|point| point.arrivals))) {}
            path.capacity d=(axes.line(curve.iter().map(|point| point.capacity))) {}
        };
        axes.figure(title(policy), &format!("{}: arrivals against ready capacity", title(policy)), plot(curve, paths))
    };
    html! {
        h2 { "Arrivals against capacity" }
        p.note {
            "These charts share their axes. Each step shows the highest arrivals in its span of time, as the pods that "
            "they keep busy, and the pods that were ready at that moment."
        }
        (sections(report, &html! { li.load { "Arrivals" } li.capacity { "Ready capacity" } }, chart))
    }
}

fn curves(policy: &Outcome) -> &[Vec<QueuePoint>] {
    policy.queue.as_ref().map_or(&[], |queue| &queue.curves)
}

fn points(report: &Report) -> impl Iterator<Item = &QueuePoint> {
    report.policies.iter().flat_map(curves).flatten()
}

/// A section for each queue, with a chart for each policy.
fn sections(report: &Report, legend: &Markup, chart: impl Fn(&Outcome, &[QueuePoint]) -> Markup) -> Markup {
    let queues = report.policies.iter().map(|policy| curves(policy).len()).min().unwrap_or(0);
    html! {
        @for (index, zone) in report.zones.iter().enumerate().take(queues) {
            section {
                header { @if queues > 1 { h3 { "Zone " (zone) } } ul.legend { (legend) } }
                div.charts { @for policy in &report.policies { (chart(policy, &curves(policy)[index])) } }
            }
        }
    }
}

fn plot(curve: &[QueuePoint], paths: Markup) -> Markup {
    html! { svg viewBox={ "0 0 " (curve.len()) " " (HEIGHT) } preserveAspectRatio="none" { (paths) } }
}

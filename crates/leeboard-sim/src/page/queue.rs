//! The figures and charts of a replay through queues.

use maud::{Markup, html};

use super::{ChartAxes, HEIGHT, period, title};
use crate::{Outcome, QueueOutcome, Report};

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
    // Nothing waits in hindsight.
    let autoscalers = report.policies.iter().filter(|policy| policy.name != "hindsight");
    let drawn: Vec<(&Outcome, &QueueOutcome)> =
        autoscalers.filter_map(|policy| Some((policy, policy.queue.as_ref()?))).collect();
    let queues = drawn.iter().map(|(_, queue)| queue.wait_curves.len()).min().unwrap_or(0);
    let seconds = drawn.iter().flat_map(|(_, queue)| queue.wait_curves.iter().flatten().copied());
    let axes = ChartAxes::new(report, "Seconds", seconds);

    html! {
        h2 { "The wait" }
        p.note { "These charts share their axes. Each step shows the longest wait in its span of time." }
        @for (index, zone) in report.zones.iter().enumerate().take(queues) {
            section {
                @if queues > 1 { header { h3 { "Zone " (zone) } } }
                div.charts { @for (policy, queue) in &drawn { (wait_chart(policy, &queue.wait_curves[index], &axes)) } }
            }
        }
    }
}

fn wait_chart(policy: &Outcome, curve: &[f64], axes: &ChartAxes) -> Markup {
    let longest = curve.iter().copied().fold(0.0, f64::max);
    let label = format!("{}: the longest wait is {longest} seconds", title(policy));
    let drawing = html! {
        svg viewBox={ "0 0 " (curve.len()) " " (HEIGHT) } preserveAspectRatio="none" {
            path.overload d=(axes.area(curve.iter().copied())) {}
        }
    };
    axes.figure(title(policy), &label, drawing)
}

fn capacities(report: &Report) -> Markup {
    let axes = ChartAxes::of_pods(report);
    html! {
        h2 { "Arrivals against capacity" }
        p.note {
            "These charts share their axes. Each step shows the highest arrivals in its span of time, as the pods that "
            "they keep busy, and the pods that were ready at that moment."
        }
        @for (index, zone) in report.zones.iter().enumerate() {
            section {
                header {
                    @if report.zones.len() > 1 { h3 { "Zone " (zone) } }
                    ul.legend { li.load { "Arrivals" } li.capacity { "Ready capacity" } }
                }
                div.charts { @for policy in &report.policies { (capacity_chart(zone, policy, index, &axes)) } }
            }
        }
    }
}

fn capacity_chart(zone: &str, policy: &Outcome, index: usize, axes: &ChartAxes) -> Markup {
    let curve = &policy.curves[index];
    let label = format!("{} in zone {zone}: arrivals against ready capacity", title(policy));
    let drawing = html! {
        svg viewBox={ "0 0 " (curve.len()) " " (HEIGHT) } preserveAspectRatio="none" {
            path.load d=(axes.area(curve.iter().map(|point| point.load))) {}
            path.capacity d=(axes.line(curve.iter().map(|point| point.capacity))) {}
        }
    };
    axes.figure(title(policy), &label, drawing)
}

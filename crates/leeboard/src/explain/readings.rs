//! One metric's readings, with the arithmetic that turned each into a count.

use leeboard_core::Quantity;
use leeboard_core::replicas::{MetricRecord, Proposal, ProposalRule, ValueKind};

use super::page::{TerminalPage, TextStyle, counted, said, width};

pub fn write(page: &mut TerminalPage, metric: &MetricRecord, leads: bool) {
    let meaning = match metric.meaning {
        ValueKind::Utilization => "a mean over pods, as a share of their requests",
        ValueKind::Mean => "a mean over pods",
        ValueKind::Total => "a total",
        ValueKind::Value => "a level, compared as it is",
        ValueKind::Count => "a count of replicas",
    };
    let each = if metric.meaning == ValueKind::Total { " for each pod" } else { "" };
    let target = metric.target.map(|target| format!("; target {}{each}", amount(metric, target))).unwrap_or_default();
    page.heading(format!("Metric {}{}: {meaning}{target}", metric.name, if leads { " (asks for most)" } else { "" }));

    let width = width(metric.proposals.iter().map(place));
    for proposal in &metric.proposals {
        let (style, first) = match &proposal.problem {
            Some(problem) => (TextStyle::Warning, format!("no usable reading: {}", said(problem))),
            None => (TextStyle::Plain, reading(page, metric, proposal)),
        };
        page.line(1, style, format!("{:width$}  {first}", place(proposal)));
        page.line(1, TextStyle::Plain, format!("{:width$}  {}", "", working(metric, proposal)));
    }
}

fn place(proposal: &Proposal) -> &str {
    proposal.zone.as_deref().unwrap_or("all pods")
}

fn amount(metric: &MetricRecord, value: Quantity) -> String {
    format!("{value:.3}{}", if metric.meaning == ValueKind::Utilization { "%" } else { "" })
}

fn reading(page: &TerminalPage, metric: &MetricRecord, proposal: &Proposal) -> String {
    let Some(value) = proposal.value else { return "nothing to read".into() };
    let mut text = amount(metric, value);
    text += &match metric.meaning {
        ValueKind::Count => String::new(),
        ValueKind::Total => format!(" in total, with {}", counted(proposal.pods, "pod")),
        _ => format!(" over {}", counted(proposal.pods, "pod")),
    };
    text.extend(proposal.mean.map(|mean| format!(" ({mean:.3} each)")));
    text.extend(proposal.read_at.map(|time| format!(", read {}", page.ago(time))));
    if proposal.set_aside > 0 {
        text += &format!("; {} more with no usable sample", proposal.set_aside);
    }
    text
}

fn working(metric: &MetricRecord, proposal: &Proposal) -> String {
    let replicas = proposal.replicas;
    let outcome = match proposal.rule {
        ProposalRule::Divided => format!("asks for {replicas}"),
        ProposalRule::WithinTolerance => format!("within tolerance of the target, so it keeps {replicas}"),
        ProposalRule::Cautious => format!("pods with no sample count against the change, so it asks for {replicas}"),
        ProposalRule::Surge => format!("a rollout's extra pods must not raise the count, so it keeps {replicas}"),
        ProposalRule::Unread if metric.target.is_none() && metric.meaning != ValueKind::Count => {
            "asks for no count".into()
        }
        ProposalRule::Unread => "holds the count against scale-in until it can be read".into(),
        ProposalRule::NoPods => format!("no pod to measure, so it asks for {replicas}"),
        ProposalRule::Given => format!("asks for {replicas} as given"),
        ProposalRule::Input => "only an input to other metrics, so it asks for no count".into(),
    };
    match division(metric, proposal) {
        Some(division) if proposal.rule == ProposalRule::Divided => format!("{division}, so it {outcome}"),
        Some(division) => format!("{division}, but {outcome}"),
        None => outcome,
    }
}

fn division(metric: &MetricRecord, proposal: &Proposal) -> Option<String> {
    let (value, target) = (proposal.value?, metric.target.filter(|target| target.nanos() > 0)?);
    let (pods, times) = match metric.meaning {
        ValueKind::Total => (1, String::new()),
        _ => (proposal.pods, format!(" × {}", counted(proposal.pods, "pod"))),
    };
    // Rounded up, so that 9.001 does not show as a 9 that asks for 10.
    let hundredths = value.nanos().max(0).unsigned_abs().saturating_mul(u128::from(pods) * 100);
    let mut hundredths = hundredths.div_ceil(target.nanos().unsigned_abs());
    if proposal.rule == ProposalRule::Divided && hundredths == u128::from(proposal.replicas) * 100 + 1 {
        // The recorded value was itself rounded up, and the count was not worked out from it.
        hundredths -= 1;
    }
    let quotient = format!("{}.{:02}", hundredths / 100, hundredths % 100);
    let quotient = quotient.trim_end_matches('0').trim_end_matches('.');
    Some(format!("{} ÷ {}{times} = {quotient}", amount(metric, value), amount(metric, target)))
}

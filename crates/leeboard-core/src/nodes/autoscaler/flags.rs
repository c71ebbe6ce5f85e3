//! Reads Cluster Autoscaler's flags from its container, and finds those that defeat priorities.

use crate::{Note, Reason};

/// The words of its command line.
#[derive(Clone, Debug, PartialEq)]
pub struct AutoscalerFlags(Vec<String>);

impl AutoscalerFlags {
    /// `None` unless the container runs Cluster Autoscaler. `line` is its command and then its args, and `env` the
    /// variables whose values its spec gives.
    pub fn of(image: &str, line: &[String], env: &[(String, String)]) -> Option<Self> {
        let mut line = line.join(" ");
        for (name, value) in env {
            line = line.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value);
        }

        // The line may be one script for a shell.
        let line = line.replace(['"', '\'', '\\'], "");
        let words = line.split(|c: char| c.is_whitespace() || c == ';').filter(|word| !word.is_empty());
        let words: Vec<String> = words.map(Into::into).collect();

        let is_launcher = |word: &str| matches!(file_name(word), "sh" | "bash" | "exec" | "env");
        let program = words.iter().find(|word| !word.starts_with('-') && !is_launcher(word));
        let runs_it = names_autoscaler(image) || program.is_some_and(|program| names_autoscaler(program));
        runs_it.then_some(Self(words))
    }

    /// The last use of a flag, which is the one that counts: what follows its `=`, and the next word.
    fn last(&self, name: &str) -> Option<(Option<&str>, Option<&str>)> {
        for (index, word) in self.0.iter().enumerate().rev().filter(|(_, word)| word.starts_with('-')) {
            let flag = word.trim_start_matches('-');
            let (flag_name, attached) = match flag.split_once('=') {
                Some((flag_name, value)) => (flag_name, Some(value)),
                None => (flag, None),
            };
            if flag_name.replace('_', "-") == name {
                return Some((attached, self.0.get(index + 1).map(String::as_str)));
            }
        }
        None
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.last(name).and_then(|(attached, next)| attached.or(next))
    }

    /// False if it is told to keep its ConfigMaps in another namespace, or its status under another name.
    pub fn may_write(&self, namespace: &str, status_config_map: &str) -> bool {
        [("namespace", namespace), ("status-config-map-name", status_config_map)]
            .into_iter()
            .all(|(flag, wanted)| self.value(flag).is_none_or(|value| value == wanted || value.contains('$')))
    }

    /// The messages leave out the pod's name, which changes with each restart.
    pub fn findings(&self) -> Vec<Note> {
        self.expander_finding().into_iter().chain(self.balancing_finding()).collect()
    }

    fn expander_finding(&self) -> Option<Note> {
        let expanders = self.value("expander");
        let is_hidden = match expanders {
            Some(value) => value.contains('$'),
            None => self.0.iter().any(|word| word.starts_with('$')),
        };

        match expanders.and_then(|all| all.split(',').position(|expander| expander == "priority")) {
            Some(0) => None,
            _ if is_hidden => Some(Reason::AutoscalerNotSeen.note(
                "Cluster Autoscaler takes flags from a variable; check that its --expander starts with priority",
            )),
            Some(_) => Some(Reason::PriorityExpanderOff.note(
                "another expander comes before priority in Cluster Autoscaler's --expander and chooses first; \
                 put priority first",
            )),
            None => Some(Reason::PriorityExpanderOff.note(
                "Cluster Autoscaler's --expander lacks priority, so it ignores the pools' priorities; \
                 start it with --expander=priority,least-waste",
            )),
        }
    }

    fn balancing_finding(&self) -> Option<Note> {
        // A switch never takes the next word as its value.
        let (attached, _) = self.last("balance-similar-node-groups")?;
        let is_on = matches!(attached, None | Some("1" | "t" | "T" | "true" | "True" | "TRUE"));
        is_on.then(|| {
            Reason::BalancingOn.note(
                "Cluster Autoscaler's --balance-similar-node-groups spreads new nodes over similar pools, \
                 whatever their priorities; turn it off",
            )
        })
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Whether an image or a program has Cluster Autoscaler's name.
fn names_autoscaler(path: &str) -> bool {
    let without_tag = file_name(path).split([':', '@']).next().unwrap_or_default();
    matches!(without_tag.strip_prefix("cluster-autoscaler"), Some("" | "-amd64" | "-arm64" | "-s390x"))
}

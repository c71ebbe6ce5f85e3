//! Tells Hetzner's errors apart by their code, and says what each means for the user and for an order.

use leeboard_api::node_scaler::hetzner::PLACEMENT_GROUP_SIZE;
use leeboard_core::nodes::servers::OrderOutcome;
use leeboard_core::{Note, Reason, stored};
use serde::Deserialize;

use crate::nodes::cloud::CloudCallFailure;

const MAX_WORDS: usize = 200;
const ORDER_FIELDS: [&str; 11] = [
    "name",
    "image",
    "server_type",
    "location",
    "user_data",
    "ssh_key",
    "network",
    "firewall",
    "placement_group",
    "label",
    "public_net",
];

/// The error in a reply or in a failed action.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct HetznerError {
    pub code: String,
    message: String,
    /// Its shape depends on the code. An action's error has none.
    #[serde(deserialize_with = "stored::record")]
    details: LimitDetails,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct LimitDetails {
    limits: Vec<NamedLimit>,
}

#[derive(Clone, Debug, Deserialize)]
struct NamedLimit {
    name: String,
}

#[derive(Clone, Copy)]
enum LimitScope {
    /// Those of the kind that the refused server type has.
    Cores,
    EveryPool,
}

/// The word that tells a limit, the limit's name in messages, and what it covers. The first match counts.
const ACCOUNT_LIMITS: [(&str, &str, LimitScope); 6] = [
    ("dedicated", "limit on dedicated cores", LimitScope::Cores),
    ("shared", "limit on shared cores", LimitScope::Cores),
    ("core", "limit on cores", LimitScope::Cores),
    ("server", "limit on servers", LimitScope::EveryPool),
    ("ip", "limit on primary IPs", LimitScope::EveryPool),
    ("project", "limits", LimitScope::EveryPool),
];

/// Why a call has no result.
#[derive(Clone, Debug)]
pub(super) enum HetznerFailure {
    /// The call was not sent.
    Unsent(Note),
    /// With the HTTP status.
    Answered(u16, HetznerError),
    /// It may have taken effect.
    Unanswered(Note),
}

impl HetznerError {
    pub fn is_stock_out(&self) -> bool {
        matches!(self.code.as_str(), "resource_unavailable" | "placement_error")
    }

    /// What this error means for an order, if it is about a limit of the account or of a placement group.
    pub fn limit_outcome(&self) -> Option<OrderOutcome> {
        // A full group has no code of its own.
        let words = self.words();
        let has = |word: &str| words.iter().any(|own| own == word);
        if has("placement") && has("group") && (has("already") || has("full") || has("limit")) {
            return Some(placement_group_is_full());
        }
        if self.code != "resource_limit_exceeded" {
            return None;
        }

        // Hetzner's reference does not list the limits' names, so they are told by their words.
        let known = ACCOUNT_LIMITS.iter().find(|(word, ..)| has(word) || has(&format!("{word}s")));
        // If an unknown limit does cover every pool, finding that out costs at most one refused order for each.
        let (limit, scope) = known.map_or(("limits", LimitScope::Cores), |(_, limit, scope)| (*limit, *scope));

        let why = format!("Hetzner answered resource_limit_exceeded; ask it to raise the account's {limit}");
        Some(match scope {
            LimitScope::Cores => OrderOutcome::OverCoreLimit(why),
            LimitScope::EveryPool => OrderOutcome::Refused(Reason::AccountLimit.note(why)),
        })
    }

    /// Those of the message and of the limits' names, in lower case.
    fn words(&self) -> Vec<String> {
        let texts = self.details.limits.iter().map(|limit| &limit.name).chain([&self.message]);
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
        words.take(MAX_WORDS).map(str::to_ascii_lowercase).collect()
    }

    /// The code alone, since a message may repeat what was sent. Of bad input, the fields are named.
    pub fn describe(&self) -> String {
        let code: String = self.code.chars().filter(|c| c.is_ascii_lowercase() || *c == '_').take(64).collect();
        if self.code != "invalid_input" {
            return code;
        }

        let message = self.message.replace(' ', "_");
        let named: Vec<&str> = ORDER_FIELDS.into_iter().filter(|field| message.contains(field)).collect();
        if named.is_empty() { code } else { format!("{code} in {}", named.join(", ")) }
    }
}

pub(super) fn placement_group_is_full() -> OrderOutcome {
    OrderOutcome::Invalid(format!(
        "its placement group is full, at {PLACEMENT_GROUP_SIZE} servers; give placementGroup a label selector that \
         matches more groups"
    ))
}

impl HetznerFailure {
    /// Whether the server that a call named stood in its way, so that calls about others can go on.
    pub fn is_about_one_server(&self) -> bool {
        let Self::Answered(status, error) = self else { return false };
        matches!(status, 409 | 422 | 423) || matches!(error.code.as_str(), "locked" | "protected")
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Answered(404, error) if error.code == "not_found")
    }

    pub fn note(&self) -> Note {
        let (status, error) = match self {
            Self::Unsent(note) | Self::Unanswered(note) => return note.clone(),
            Self::Answered(status, error) => (status, error),
        };
        let (reason, fix) = match (status, error.code.as_str()) {
            (429, _) | (_, "rate_limit_exceeded") => (Reason::RateLimited, "; other clients share the project's limit"),
            (_, "resource_limit_exceeded") => (Reason::AccountLimit, "; ask Hetzner to raise the project's limits"),
            (401, _) | (_, "forbidden" | "token_readonly") => {
                (Reason::BadToken, "; check tokenSecretRef, which needs read and write")
            }
            _ => (Reason::CloudError, ""),
        };
        reason.note(format!("Hetzner answered HTTP {status} {}{fix}", error.describe()))
    }

    /// What this failure of a create means for its order. Only the two codes for it are a stock-out.
    pub fn order_outcome(&self) -> OrderOutcome {
        if let Self::Answered(_, error) = self
            && let Some(outcome) = error.limit_outcome()
        {
            return outcome;
        }
        match self {
            Self::Answered(..500, error) if error.is_stock_out() => {
                OrderOutcome::SoldOut(format!("Hetzner has none to sell ({})", error.describe()))
            }
            Self::Answered(_, error) if error.code == "uniqueness_error" => OrderOutcome::Exists,
            Self::Answered(400 | 404 | 422, error) if !error.code.is_empty() => {
                OrderOutcome::Invalid(self.note().message)
            }
            Self::Answered(401 | 403 | 429, _) | Self::Unsent(_) => OrderOutcome::Refused(self.note()),
            Self::Answered(..) | Self::Unanswered(_) => OrderOutcome::Unknown(self.note().message),
        }
    }
}

impl From<CloudCallFailure> for HetznerFailure {
    fn from(no_reply: CloudCallFailure) -> Self {
        match no_reply {
            CloudCallFailure::Unsent(note) => Self::Unsent(note),
            CloudCallFailure::Unanswered(note) => Self::Unanswered(note),
        }
    }
}

impl From<HetznerFailure> for Note {
    fn from(failure: HetznerFailure) -> Self {
        failure.note()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn outcome(status: u16, code: &str, message: &str, details: Value) -> OrderOutcome {
        let error = serde_json::from_value(json!({"code": code, "message": message, "details": details})).unwrap();
        HetznerFailure::Answered(status, error).order_outcome()
    }

    #[test]
    fn a_limit_is_told_by_its_name_or_its_message() {
        let named = |name: &str| json!({"limits": [{"name": name}]});
        for (message, details, covers_every_pool) in [
            ("", named("dedicated_core_limit"), false),
            ("shared core limit exceeded", Value::Null, false),
            ("", named("a_new_limit"), false),
            ("", json!({"limits": "another shape"}), false),
            ("server limit reached", Value::Null, true),
            ("Primary IP limit exceeded", named("primary_ip_limit"), true),
            ("project limit exceeded", named("project_limit"), true),
        ] {
            match outcome(403, "resource_limit_exceeded", message, details.clone()) {
                OrderOutcome::Refused(note) if covers_every_pool => assert_eq!(note.reason, Reason::AccountLimit),
                OrderOutcome::OverCoreLimit(_) if !covers_every_pool => {}
                other => panic!("{message} {details}: {other:?}"),
            }
        }
    }

    #[test]
    fn a_full_placement_group_is_neither_a_stock_out_nor_in_doubt() {
        for (status, code) in [(500, "service_error"), (422, "placement_error")] {
            let message = "placement group 7 contains already 10 servers";
            assert_eq!(outcome(status, code, message, Value::Null), placement_group_is_full());
        }
    }
}

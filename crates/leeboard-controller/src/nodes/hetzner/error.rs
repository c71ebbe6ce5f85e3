//! Tells Hetzner's errors apart by their code, and says what each means for the user and for an order.

use leeboard_core::nodes::servers::OrderOutcome;
use leeboard_core::{Note, Reason};
use serde::Deserialize;

use crate::nodes::cloud::CloudCallFailure;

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
}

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

impl HetznerFailure {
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

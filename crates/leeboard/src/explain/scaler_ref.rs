//! The `KIND/NAME` argument.

use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
pub enum ScalerKind {
    Pods,
    Fleet,
    Nodes,
}

impl ScalerKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pods => "PodScaler",
            Self::Fleet => "FleetScaler",
            Self::Nodes => "NodeScaler",
        }
    }

    pub fn plural(self) -> String {
        format!("{}s", self.name().to_lowercase())
    }
}

#[derive(Clone)]
pub struct ScalerRef {
    pub kind: ScalerKind,
    pub name: String,
}

impl FromStr for ScalerRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, rest) = text.split_once('/').ok_or("write it as KIND/NAME, such as podscaler/web")?;
        let kind = kind.to_lowercase();
        // `kubectl get -o name` adds the group.
        let kind = kind.strip_suffix(".leeboard.dev").unwrap_or(&kind);
        let kind = kind.strip_suffix('s').unwrap_or(kind);
        let kind = [ScalerKind::Pods, ScalerKind::Fleet, ScalerKind::Nodes]
            .into_iter()
            .find(|one| one.name().eq_ignore_ascii_case(kind));
        Ok(Self { kind: kind.ok_or("the kind must be podscaler, fleetscaler or nodescaler")?, name: name(rest)? })
    }
}

/// A name becomes one segment of a URL's path, and must not be able to change the others.
pub fn name(text: &str) -> Result<String, &'static str> {
    let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_name = text.starts_with(is_alphanumeric) && text.chars().all(|c| is_alphanumeric(c) || c == '-' || c == '.');
    is_name.then(|| text.to_owned()).ok_or("a name starts with a-z or 0-9, and has only those, '-' and '.'")
}

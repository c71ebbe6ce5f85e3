//! The ways to log in to NATS.

use leeboard_core::{Note, Reason};
use leeboard_net::tcp::Credentials;
use serde_json::{Value, json};

use super::nkey::Seed;

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Login {
    /// The server needs none, or goes by the client's certificate.
    None,
    Password {
        username: String,
        password: String,
    },
    Token(String),
    Nkey(Seed),
    Jwt {
        jwt: String,
        seed: Seed,
    },
}

impl Login {
    pub fn from(credentials: &Credentials<'_>, username: Option<&str>) -> Result<Self, Note> {
        let get = |key| credentials.get(key).map(|text| text.filter(|text| !text.is_empty()));
        let username = username.or(get("username")?);

        match (username, get("password")?, get("token")?, get("nkey")?, get("creds")?) {
            (None, None, None, None, None) => Ok(Self::None),
            (Some(username), password, None, None, None) => {
                Ok(Self::Password { username: username.into(), password: password.unwrap_or_default().into() })
            }
            (None, None, Some(token), None, None) => Ok(Self::Token(token.into())),
            (None, None, None, Some(seed), None) => Seed::parse(seed)
                .map(Self::Nkey)
                .ok_or_else(|| credentials.unusable("must have a user's seed under nkey, which starts with SU")),
            (None, None, None, None, Some(file)) => Self::in_creds_file(file).ok_or_else(|| {
                credentials.unusable("must have a whole .creds file under creds, with a JWT and a seed")
            }),
            _ => Err(credentials.unusable("must have only one of: username and password, token, nkey, creds")),
        }
    }

    fn in_creds_file(file: &str) -> Option<Self> {
        let line_after = |heading: &str| {
            let mut lines = file.lines().map(str::trim).filter(|line| !line.is_empty());
            lines.find(|line| line.trim_matches('-') == heading)?;
            lines.next()
        };
        let seed = Seed::parse(line_after("BEGIN USER NKEY SEED")?)?;
        Some(Self::Jwt { jwt: line_after("BEGIN NATS USER JWT")?.to_owned(), seed })
    }

    /// Its fields of the CONNECT message. `nonce` is what the server asks to have signed.
    pub fn fields(&self, nonce: Option<&str>) -> Result<Value, Note> {
        let sign = |seed: &Seed| {
            let no_keys =
                || Reason::SourceRefused.note("the server takes no nkey or creds; check how it logs users in");
            nonce.and_then(|nonce| seed.sign(nonce)).ok_or_else(no_keys)
        };
        Ok(match self {
            Self::None => json!({}),
            Self::Password { username, password } => json!({"user": username, "pass": password}),
            Self::Token(token) => json!({"auth_token": token}),
            Self::Nkey(seed) => {
                let signed = sign(seed)?;
                json!({"nkey": signed.public_key, "sig": signed.signature})
            }
            Self::Jwt { jwt, seed } => json!({"jwt": jwt, "sig": sign(seed)?.signature}),
        })
    }

    /// What the server has been sent, and a quoted error must not repeat.
    pub fn secrets(&self) -> Vec<String> {
        match self {
            Self::None | Self::Nkey(_) => Vec::new(),
            Self::Password { password: secret, .. } | Self::Token(secret) | Self::Jwt { jwt: secret, .. } => {
                vec![secret.clone()]
            }
        }
    }
}

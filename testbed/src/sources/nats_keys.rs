//! Makes the nkeys and JWTs with which users log in to NATS, as its `nsc` tool would.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use data_encoding::BASE32_NOPAD;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

/// A new key of an operator, an account or a user.
pub struct Nkey {
    pub public: String,
    pub seed: String,
    pair: Ed25519KeyPair,
}

impl Nkey {
    pub fn of_user() -> Self {
        Self::new(b'U')
    }

    /// `letter` is the first of its public key.
    fn new(letter: u8) -> Self {
        let secret: [u8; 32] = rand::random();
        let pair = Ed25519KeyPair::from_seed_unchecked(&secret).expect("any 32 bytes are a seed");

        let (kind, of_seed) = (u16::from(letter - b'A'), u16::from(b'S' - b'A'));
        let public = encode(&[(kind << 3) as u8], pair.public_key().as_ref());
        let seed = encode(&((of_seed << 11) | (kind << 6)).to_be_bytes(), &secret);
        Self { public, seed, pair }
    }

    fn issue(&self, subject: &Self, mut claims: Value) -> String {
        claims["version"] = 2.into();
        let header = json!({"typ": "JWT", "alg": "ed25519-nkey"});
        let body = json!({"iat": 1, "iss": self.public, "sub": subject.public, "nats": claims});
        let signed = [header, body].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(self.pair.sign(signed.as_bytes())))
    }
}

/// Appends the CRC-16 that NATS expects.
fn encode(prefix: &[u8], key: &[u8]) -> String {
    let bytes = [prefix, key].concat();
    let bits = bytes.iter().flat_map(|byte| (0..8).rev().map(move |bit| u16::from((byte >> bit) & 1)));
    let sum = bits.fold(0u16, |sum, bit| (sum << 1) ^ (((sum >> 15) ^ bit) * 0x1021));
    BASE32_NOPAD.encode(&[bytes, sum.to_le_bytes().into()].concat())
}

/// An operator with one account that has JetStream.
pub struct NatsOperator {
    /// For the server's configuration.
    pub settings: String,
    /// The fields of a login that needs no signature.
    pub bearer_login: Value,
    /// The .creds file of a user who must sign.
    pub creds: String,
}

impl NatsOperator {
    pub fn generate() -> Self {
        let [operator, system, account, user] = b"OAAU".map(Nkey::new);
        let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "mem_storage": -1, "disk_storage": -1});
        let accounts = json!({
            &system.public: operator.issue(&system, json!({"type": "account"})),
            &account.public: operator.issue(&account, json!({"type": "account", "limits": limits})),
        });
        let settings = format!(
            "operator: {}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {accounts:#}",
            operator.issue(&operator, json!({"type": "operator"})),
            system.public,
        );

        let user_jwt = |is_bearer: bool| {
            account
                .issue(&user, json!({"type": "user", "subs": -1, "data": -1, "payload": -1, "bearer_token": is_bearer}))
        };
        let block = |name: &str, text: &str| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n");
        let creds =
            [block("NATS USER JWT", &user_jwt(false)), block("USER NKEY SEED", &user.seed)].join("\nKeep it safe.\n\n");
        Self { settings, bearer_login: json!({"jwt": user_jwt(true)}), creds }
    }
}

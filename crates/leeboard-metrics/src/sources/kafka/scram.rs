//! The client's side of SCRAM (RFC 5802), with no channel binding. Like Kafka, it takes a password's bytes as they are.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use data_encoding::{BASE64, HEXLOWER};
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac, pbkdf2};

/// Kafka's own bounds. Fewer would make the proof easy to guess from, and more would let a server use up the CPU.
const ITERATIONS: RangeInclusive<u32> = 4096..=16_384;

#[derive(Clone, Copy)]
pub(super) enum Hash {
    Sha256,
    Sha512,
}

pub(super) struct Scram {
    hash: Hash,
    nonce: String,
    /// The first message, without its header.
    introduction: String,
}

pub(super) struct Proof {
    pub message: String,
    server_key: hmac::Key,
    signed: String,
}

pub(super) fn nonce() -> Option<String> {
    let mut random = [0; 18];
    SystemRandom::new().fill(&mut random).ok()?;
    Some(HEXLOWER.encode(&random))
}

impl Scram {
    pub fn new(hash: Hash, username: &str, nonce: String) -> Self {
        let escaped = username.replace('=', "=3D").replace(',', "=2C");
        Self { hash, introduction: format!("n={escaped},r={nonce}"), nonce }
    }

    pub fn first_message(&self) -> String {
        format!("n,,{}", self.introduction)
    }

    /// This takes milliseconds of CPU.
    pub fn prove(&self, password: &str, challenge: &[u8]) -> Result<Proof, &'static str> {
        const MALFORMED: &str = "its challenge is malformed";
        let challenge = str::from_utf8(challenge).map_err(|_| MALFORMED)?;
        let mut fields = challenge.split(',');
        let mut next = |name: &str| fields.next().and_then(|field| field.strip_prefix(name)).ok_or(MALFORMED);
        let (nonce, salt, iterations) = (next("r=")?, next("s=")?, next("i=")?);

        if !nonce.starts_with(&self.nonce) || nonce == self.nonce {
            return Err("its challenge is not for this login");
        }
        let salt = BASE64.decode(salt.as_bytes()).map_err(|_| MALFORMED)?;
        let iterations = iterations.parse().ok().filter(|count: &NonZeroU32| ITERATIONS.contains(&count.get()));
        let iterations = iterations.ok_or("the user's iterations must be from 4096 to 16384")?;

        let (derivation, mac) = match self.hash {
            Hash::Sha256 => (pbkdf2::PBKDF2_HMAC_SHA256, hmac::HMAC_SHA256),
            Hash::Sha512 => (pbkdf2::PBKDF2_HMAC_SHA512, hmac::HMAC_SHA512),
        };
        let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(mac, key), text.as_bytes());
        let mut salted = vec![0; mac.digest_algorithm().output_len()];
        pbkdf2::derive(derivation, iterations, &salt, password.as_bytes(), &mut salted);

        // "biws" is the first message's header in base64.
        let without_proof = format!("c=biws,r={nonce}");
        let signed = format!("{},{challenge},{without_proof}", self.introduction);
        let client_key = sign(&salted, "Client Key");
        let stored_key = digest::digest(mac.digest_algorithm(), client_key.as_ref());
        let signature = sign(stored_key.as_ref(), &signed);
        let proof: Vec<u8> = client_key.as_ref().iter().zip(signature.as_ref()).map(|(a, b)| a ^ b).collect();

        let server_key = hmac::Key::new(mac, sign(&salted, "Server Key").as_ref());
        Ok(Proof { message: format!("{without_proof},p={}", BASE64.encode(&proof)), server_key, signed })
    }
}

impl Proof {
    /// Only a server that knows the password can sign the exchange.
    pub fn verify_server(&self, last_message: &[u8]) -> Result<(), &'static str> {
        let first_field = last_message.split(|byte| *byte == b',').next().unwrap_or_default();
        let signature = first_field.strip_prefix(b"v=").and_then(|text| BASE64.decode(text).ok()).unwrap_or_default();
        hmac::verify(&self.server_key, self.signed.as_bytes(), &signature)
            .map_err(|_| "it did not prove that it knows the password")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
    const SALT: &str = "W22ZaJ0SNY7soEsUEjb6gQ==";

    fn prove(challenge: &str) -> Result<Proof, &'static str> {
        Scram::new(Hash::Sha256, "user", NONCE[..20].into()).prove("pencil", challenge.as_bytes())
    }

    #[test]
    fn the_exchange_of_rfc_7677_comes_out_and_no_other_signature_passes() {
        let proof = prove(&format!("r={NONCE},s={SALT},i=4096")).unwrap();

        assert_eq!(proof.message, format!("c=biws,r={NONCE},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert_eq!(proof.verify_server(b"v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="), Ok(()));
        for wrong in ["v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=", "v=", "", "e=invalid-proof"] {
            assert!(proof.verify_server(wrong.as_bytes()).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_challenge_that_is_weak_costly_or_for_another_login_gets_no_proof() {
        for challenge in [
            format!("r={NONCE},s={SALT},i=1"),
            format!("r={NONCE},s={SALT},i=4000000000"),
            format!("r=other{NONCE},s={SALT},i=4096"),
            format!("r={},s={SALT},i=4096", &NONCE[..20]),
            format!("m=required,r={NONCE},s={SALT},i=4096"),
            String::new(),
        ] {
            assert!(prove(&challenge).is_err(), "{challenge}");
        }
    }

    #[test]
    fn a_username_cannot_add_a_field() {
        assert_eq!(Scram::new(Hash::Sha512, "a,r=b", "c".into()).first_message(), "n,,n=a=2Cr=3Db,r=c");
    }
}

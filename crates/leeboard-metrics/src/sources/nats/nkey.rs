//! NATS's nkeys: Ed25519 keys in base32, with a type before them and a checksum after.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use data_encoding::BASE32_NOPAD;
use ring::signature::{Ed25519KeyPair, KeyPair};

/// In base32 these bytes spell the `SU` of a user's seed and the `U` of a user's public key.
const USER_SEED: [u8; 2] = [0x95, 0x00];
const USER: u8 = 0xa0;

/// A user's private key. It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Seed([u8; 32]);

pub struct Signed {
    pub public_key: String,
    pub signature: String,
}

impl Seed {
    pub fn parse(text: &str) -> Option<Self> {
        let bytes = BASE32_NOPAD.decode(text.trim().as_bytes()).ok()?;
        let (body, sum) = bytes.split_last_chunk::<2>()?;
        let seed = body.strip_prefix(&USER_SEED)?.try_into().ok()?;
        (checksum(body) == *sum).then_some(Self(seed))
    }

    /// `None` for a nonce that looks like JSON: a server must not be able to have a document signed in the user's name.
    pub fn sign(&self, nonce: &str) -> Option<Signed> {
        if nonce.starts_with('{') {
            return None;
        }
        let pair = Ed25519KeyPair::from_seed_unchecked(&self.0).ok()?;

        let mut public_key = vec![USER];
        public_key.extend_from_slice(pair.public_key().as_ref());
        public_key.extend(checksum(&public_key));

        let signature = BASE64_URL_SAFE_NO_PAD.encode(pair.sign(nonce.as_bytes()));
        Some(Signed { public_key: BASE32_NOPAD.encode(&public_key), signature })
    }
}

/// CRC-16/XMODEM, with the low byte first.
fn checksum(bytes: &[u8]) -> [u8; 2] {
    let mut sum = 0u16;
    for byte in bytes {
        sum ^= u16::from(*byte) << 8;
        for _ in 0..8 {
            sum = if sum & 0x8000 == 0 { sum << 1 } else { (sum << 1) ^ 0x1021 };
        }
    }
    sum.to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(kind: [u8; 2]) -> String {
        let body = [kind.as_slice(), &[7; 32]].concat();
        BASE32_NOPAD.encode(&[body.as_slice(), &checksum(&body)].concat())
    }

    #[test]
    fn only_an_intact_seed_of_a_user_is_taken() {
        let seed = encoded(USER_SEED);
        assert!(seed.starts_with("SU") && Seed::parse(&format!(" {seed}\n")).is_some());

        let (of_account, mistyped) = (encoded([0x90, 0x00]), format!("{}Z{}", &seed[..9], &seed[10..]));
        for other in [&of_account, &mistyped, &seed[..50], ""] {
            assert!(Seed::parse(other).is_none(), "{other}");
        }
    }

    #[test]
    fn a_nonce_is_signed_and_a_document_is_not() {
        let seed = Seed([7; 32]);
        assert!(seed.sign("hNIxxCRPb0p").is_some_and(|signed| signed.public_key.starts_with('U')));
        assert!(seed.sign(r#"{"iss": "someone"}"#).is_none());
    }
}

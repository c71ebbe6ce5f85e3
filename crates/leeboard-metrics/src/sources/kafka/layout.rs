//! The requests that are sent, and a check of each reply's lengths before it is decoded.
//!
//! `kafka-protocol` reserves memory for as many items as an array claims to have, so four bytes could ask for more than
//! the machine has, which ends the process. The versions here are those with fixed-width lengths. Kafka 2.0 to 4.x
//! serves some of each.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{
    ApiVersionsRequest, FindCoordinatorRequest, ListOffsetsRequest, MetadataRequest, OffsetFetchRequest,
    SaslAuthenticateRequest, SaslHandshakeRequest,
};
use kafka_protocol::protocol::Request;

use self::Field::{Array, Bytes, Fixed, Int32s, Since, Text};

/// Brokers, topics and partitions in one reply. Decoded, each takes about 120 bytes.
pub(super) const MAX_ITEMS: usize = 20_000;

pub(super) enum Field {
    /// Numbers and flags, by their total width.
    Fixed(usize),
    Text,
    Bytes,
    Int32s,
    Array(&'static [Field]),
    Since(i16, &'static Field),
}

pub(super) trait KnownRequest: Request + Sync {
    const NAME: &'static str;
    const SPOKEN: RangeInclusive<i16>;
    const REPLY: &'static [Field];
}

impl KnownRequest for ApiVersionsRequest {
    const NAME: &'static str = "ApiVersions";
    const SPOKEN: RangeInclusive<i16> = 0..=0;
    const REPLY: &'static [Field] = &[Fixed(2), Array(&[Fixed(6)])];
}

impl KnownRequest for SaslHandshakeRequest {
    const NAME: &'static str = "SaslHandshake";
    const SPOKEN: RangeInclusive<i16> = 1..=1;
    const REPLY: &'static [Field] = &[Fixed(2), Array(&[Text])];
}

impl KnownRequest for SaslAuthenticateRequest {
    const NAME: &'static str = "SaslAuthenticate";
    const SPOKEN: RangeInclusive<i16> = 0..=1;
    const REPLY: &'static [Field] = &[Fixed(2), Text, Bytes, Since(1, &Fixed(8))];
}

impl KnownRequest for MetadataRequest {
    const NAME: &'static str = "Metadata";
    /// An earlier version cannot ask that a missing topic not be created.
    const SPOKEN: RangeInclusive<i16> = 4..=7;
    const REPLY: &'static [Field] = {
        const BROKER: &[Field] = &[Fixed(4), Text, Fixed(4), Text];
        const PARTITION: &[Field] = &[Fixed(10), Since(7, &Fixed(4)), Int32s, Int32s, Since(5, &Int32s)];
        const TOPIC: &[Field] = &[Fixed(2), Text, Fixed(1), Array(PARTITION)];
        &[Fixed(4), Array(BROKER), Text, Fixed(4), Array(TOPIC)]
    };
}

impl KnownRequest for FindCoordinatorRequest {
    const NAME: &'static str = "FindCoordinator";
    const SPOKEN: RangeInclusive<i16> = 0..=2;
    const REPLY: &'static [Field] = &[Since(1, &Fixed(4)), Fixed(2), Since(1, &Text), Fixed(4), Text, Fixed(4)];
}

impl KnownRequest for OffsetFetchRequest {
    const NAME: &'static str = "OffsetFetch";
    /// An earlier version cannot ask for all of a group's topics.
    const SPOKEN: RangeInclusive<i16> = 2..=5;
    const REPLY: &'static [Field] = {
        const PARTITION: &[Field] = &[Fixed(12), Since(5, &Fixed(4)), Text, Fixed(2)];
        &[Since(3, &Fixed(4)), Array(&[Text, Array(PARTITION)]), Fixed(2)]
    };
}

impl KnownRequest for ListOffsetsRequest {
    const NAME: &'static str = "ListOffsets";
    const SPOKEN: RangeInclusive<i16> = 1..=5;
    const REPLY: &'static [Field] = {
        const PARTITION: &[Field] = &[Fixed(22), Since(4, &Fixed(4))];
        &[Since(2, &Fixed(4)), Array(&[Text, Array(PARTITION)])]
    };
}

/// Whether the reply holds all that its lengths claim, and no more than [`MAX_ITEMS`].
pub(super) fn fits(layout: &[Field], version: i16, reply: &[u8]) -> bool {
    let mut walk = Walk { rest: reply, version, items_left: MAX_ITEMS };
    layout.iter().all(|field| walk.skip_field(field).is_some())
}

struct Walk<'a> {
    rest: &'a [u8],
    version: i16,
    items_left: usize,
}

impl Walk<'_> {
    fn skip_field(&mut self, field: &Field) -> Option<()> {
        let width = match field {
            Since(version, field) if self.version >= *version => return self.skip_field(field),
            Since(..) => 0,
            Fixed(width) => *width,
            // A negative length stands for null.
            Text => usize::try_from(i16::from_be_bytes(self.take()?)).unwrap_or(0),
            Bytes => self.length()?,
            Int32s => self.length()?.checked_mul(4)?,
            Array(item) => {
                let count = self.length()?;
                self.items_left = self.items_left.checked_sub(count)?;
                return (0..count).flat_map(|_| item.iter()).try_for_each(|field| self.skip_field(field));
            }
        };
        self.rest = self.rest.get(width..)?;
        Some(())
    }

    fn length(&mut self) -> Option<usize> {
        Some(usize::try_from(i32::from_be_bytes(self.take()?)).unwrap_or(0))
    }

    fn take<const WIDTH: usize>(&mut self) -> Option<[u8; WIDTH]> {
        let (taken, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*taken)
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::protocol::Decodable;

    use super::*;

    /// A reply with two of everything, and where its arrays' lengths are.
    fn write(layout: &[Field], version: i16, reply: &mut Vec<u8>, lengths: &mut Vec<usize>) {
        for field in layout {
            if matches!(field, Bytes | Int32s | Array(_)) {
                lengths.push(reply.len());
                reply.extend(2_i32.to_be_bytes());
            }
            match field {
                Since(since, _) if version < *since => {}
                Since(_, field) => write(std::slice::from_ref(field), version, reply, lengths),
                Fixed(width) => reply.extend(vec![1; *width]),
                Text => reply.extend(b"\0\x02ab"),
                Bytes => reply.extend(b"ab"),
                Int32s => reply.extend([1; 8]),
                Array(item) => (0..2).for_each(|_| write(item, version, reply, lengths)),
            }
        }
    }

    fn agrees_with_the_decoder<R: KnownRequest>() {
        for version in R::SPOKEN {
            let (mut reply, mut lengths) = (Vec::new(), Vec::new());
            write(R::REPLY, version, &mut reply, &mut lengths);
            let name = format!("{} v{version}", R::NAME);

            let mut rest = reply.as_slice();
            assert!(R::Response::decode(&mut rest, version).is_ok() && rest.is_empty(), "{name}");
            assert!(fits(R::REPLY, version, &reply), "{name}");
            assert!((0..reply.len()).all(|cut| !fits(R::REPLY, version, &reply[..cut])), "{name}");

            for at in lengths {
                let mut overstated = reply.clone();
                overstated[at..at + 4].copy_from_slice(&i32::MAX.to_be_bytes());
                assert!(!fits(R::REPLY, version, &overstated), "{name}, at {at}");
            }
        }
    }

    #[test]
    fn each_layout_is_the_decoders_and_refuses_a_length_that_the_reply_does_not_fill() {
        agrees_with_the_decoder::<ApiVersionsRequest>();
        agrees_with_the_decoder::<SaslHandshakeRequest>();
        agrees_with_the_decoder::<SaslAuthenticateRequest>();
        agrees_with_the_decoder::<MetadataRequest>();
        agrees_with_the_decoder::<FindCoordinatorRequest>();
        agrees_with_the_decoder::<OffsetFetchRequest>();
        agrees_with_the_decoder::<ListOffsetsRequest>();
    }

    #[test]
    fn a_reply_may_have_only_so_many_items() {
        let empty_texts = |count: usize| [&(count as i32).to_be_bytes()[..], &vec![0; 2 * count]].concat();

        assert!(fits(&[Array(&[Text])], 0, &empty_texts(MAX_ITEMS)));
        assert!(!fits(&[Array(&[Text])], 0, &empty_texts(MAX_ITEMS + 1)));
    }
}

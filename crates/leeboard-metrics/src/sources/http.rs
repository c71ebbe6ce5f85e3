//! The Http source: a number in a JSON reply.

use std::fmt;

use async_trait::async_trait;
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Quantity, Reason};
use leeboard_fields::{Endpoint, Invalid};
use leeboard_net::http::{Reply, is_not};
use leeboard_net::scan::{self, Text};
use schemars::JsonSchema;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::placeholder::fill;
use crate::reader::ReadContext;
use crate::replies::Question;
use crate::source::{Description, Source};
use crate::target::{Measures, TargetSpec};

/// A number in a JSON reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HttpSpec {
    #[serde(flatten)]
    pub endpoint: Endpoint,
    /// Where the number is in the JSON reply, such as /queue/depth. Default: the reply is the number.
    #[schemars(length(max = 1024), regex(pattern = "^(/.*)?$"))]
    pub json_pointer: Option<String>,
    pub measures: Option<Measures>,
    pub target: Option<TargetSpec>,
}

#[async_trait]
impl Source for HttpSpec {
    fn describe(&self, _has_placeholder: bool) -> Result<Description, Invalid> {
        self.endpoint.check()?;
        Description::of_total("http", &self.target, &self.measures)
    }

    async fn read(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        context.each_zone(|zone| read_one(self, context, zone)).await
    }
}

async fn read_one(spec: &HttpSpec, context: &ReadContext<'_>, zone: Option<&str>) -> Result<Sample, Note> {
    let escape = |zone: &str| zone.replace('~', "~0").replace('/', "~1");
    let pointer = fill(spec.json_pointer.as_deref().unwrap_or_default(), zone, escape);

    let call = context.call(&spec.endpoint, zone).await?;
    context.ask(call, NumberAt(pointer)).await
}

/// What a JSON pointer names: a number, a quantity in a string, or a boolean as 1 or 0.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct NumberAt(pub String);

impl Question for NumberAt {
    type Answer = Sample;

    fn answer(&self, reply: &Reply) -> Result<Sample, Note> {
        let pointer = &self.0;
        let found = find(reply.success()?, pointer).map_err(|_| is_not("JSON"))?;
        // A pointer with a typo must not pass for idleness under `onNoData: Zero`.
        let found = found
            .ok_or_else(|| Reason::BadReply.note(format!("the reply has nothing at {pointer}; check jsonPointer")))?;
        let scalar = Some(found).filter(|found| !found.get().starts_with(['[', '{']));
        let value = match scalar.and_then(scan::value) {
            Some(Value::Null) => return Err(Reason::NoData.note(format!("the reply has null at {pointer:?}"))),
            Some(Value::Bool(busy)) => Some(Quantity::whole(busy.into())),
            Some(Value::Number(number)) => {
                number.as_i64().map(Quantity::whole).or_else(|| Quantity::nearest(number.as_f64()?))
            }
            Some(Value::String(text)) if text.trim().parse().is_ok_and(|number: f64| !number.is_finite()) => {
                return Err(Reason::NotFinite.note(format!("the reply has NaN or infinity at {pointer:?}")));
            }
            Some(Value::String(text)) => text.trim().parse().ok(),
            _ => None,
        };
        let none = || Reason::BadReply.note(format!("the reply has no number at {pointer:?}; check jsonPointer"));
        Ok(Sample::instant(value.ok_or_else(none)?, reply.at))
    }
}

/// Goes through the text once, and keeps nothing but the place that the pointer names.
fn find<'a>(json: &'a [u8], pointer: &str) -> serde_json::Result<Option<&'a RawValue>> {
    let steps: Vec<String> =
        pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
    let mut parser = serde_json::Deserializer::from_slice(json);
    let found = Path(&steps).deserialize(&mut parser)?;
    parser.end()?;
    Ok(found.filter(|_| pointer.is_empty() || pointer.starts_with('/')))
}

/// The steps of a pointer that are still to be taken.
struct Path<'p>(&'p [String]);

impl<'a> DeserializeSeed<'a> for Path<'_> {
    type Value = Option<&'a RawValue>;

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<Self::Value, D::Error> {
        match self.0 {
            [] => <&RawValue>::deserialize(json).map(Some),
            [next, rest @ ..] => json.deserialize_any(Step { next, rest }),
        }
    }
}

struct Step<'p> {
    next: &'p str,
    rest: &'p [String],
}

impl<'a> Visitor<'a> for Step<'_> {
    type Value = Option<&'a RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(Text(key)) = fields.next_key()? {
            if key == self.next {
                found = fields.next_value_seed(Path(self.rest))?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        // An index has no sign and no leading zero.
        let wanted = self.next.parse::<usize>().ok().filter(|index| index.to_string() == self.next);
        let mut found = None;
        for index in 0.. {
            if Some(index) == wanted {
                let Some(item) = items.next_element_seed(Path(self.rest))? else { break };
                found = item;
            } else if items.next_element::<IgnoredAny>()?.is_none() {
                break;
            }
        }
        Ok(found)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const KEY: &str = "(a|0|1|01|/|~|\"|)";

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![Just(Value::Null), any::<i8>().prop_map(Value::from), KEY.prop_map(Value::from)];
        leaf.prop_recursive(3, 40, 6, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((KEY, inner), 0..8).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_pointer_finds_what_it_would_in_a_tree(json in any_json(), pointer in "a?(/(a|0|1|01|~1|~0|\"|)){0,3}") {
            let text = json.to_string();
            let found = find(text.as_bytes(), &pointer).unwrap().and_then(scan::value::<Value>);
            prop_assert_eq!(found.as_ref(), json.pointer(&pointer));
        }
    }

    #[test]
    fn a_reply_that_is_cut_short_after_the_number_is_refused() {
        for text in [r#"{"depth": 1, "rows": [{"#, r#"{"depth": 1} x"#] {
            assert!(find(text.as_bytes(), "/depth").is_err(), "{text}");
        }
    }
}

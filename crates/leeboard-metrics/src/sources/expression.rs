//! The Expression source: a count from the other metrics. Core works it out, so nothing is read.

use async_trait::async_trait;
use leeboard_core::Note;
use leeboard_core::expression::Expression;
use leeboard_core::replicas::{MetricTarget, Reading};
use leeboard_fields::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::placeholder;
use crate::reader::ReadContext;
use crate::source::{Description, Source};

/// CEL that gives a count from the variables metrics and replicas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExpressionSpec {
    #[schemars(length(min = 1, max = 1024))]
    pub cel: String,
}

#[async_trait]
impl Source for ExpressionSpec {
    fn describe(&self, has_placeholder: bool) -> Result<Description, Invalid> {
        placeholder::refuse(has_placeholder)?;
        let count = Expression::for_count(&self.cel).map_err(|problem| Invalid::new("cel", problem))?;
        Ok(Description::with_target("expression", MetricTarget::Expression(count.into())))
    }

    async fn read(&self, _context: &ReadContext<'_>) -> Result<Reading, Note> {
        Ok(Reading::None)
    }
}

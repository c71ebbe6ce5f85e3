//! What the controllers tell the webhook: which workloads' pods it should see, and where those should go.

mod plans;
mod registration;

pub use plans::{PinningPlan, PinningPlans};
pub use registration::WebhookRegistration;

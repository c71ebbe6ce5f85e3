//! Calls to AWS: who may sign them, with which keys, and where they may go.

mod credentials;
mod environment;
mod keys;
mod own_identity;
mod service;

use std::time::Duration;

use leeboard_core::{Note, Reason};
use leeboard_fields::SecretRef;
use url::Url;

pub use self::credentials::Aws;
use self::credentials::{Base, Identity, Role};
pub use self::keys::{Keys, granted};
pub use self::service::{Service, error_code, timed_out};
use crate::Net;
use crate::budget::Account;
use crate::http::Call;
use crate::secrets::Secret;

/// What an object says about how to reach AWS.
pub struct Access<'a> {
    /// The object's namespace.
    pub namespace: &'a str,
    pub region: Option<&'a str>,
    pub endpoint: Option<String>,
    pub role_arn: Option<String>,
    /// With none, the controller's own identity is used.
    pub secret: Option<&'a SecretRef>,
}

/// An identity, and a URL at which the guards allow it to be used.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Caller {
    identity: Identity,
    url: Url,
}

impl Caller {
    pub async fn new(net: &Net, service: &Service, access: Access<'_>) -> Result<Self, Note> {
        if access.secret.is_none() {
            check_own_identity(net, &access)?;
        }

        let (environment, guard) = (&net.aws.environment, &net.permissions.urls);
        let (region, endpoint) = (environment.region(access.region)?, access.endpoint.as_deref());
        let url = guard.check(&environment.service_url(service, &region, endpoint)?)?;
        let role = match access.role_arn {
            Some(arn) => Some(Role { arn, sts: guard.check(&environment.sts_url(&region, endpoint)?)? }),
            None => None,
        };

        let base = match access.secret {
            Some(reference) => {
                let secret = net.secrets.read(access.namespace, &reference.name).await?;
                secret.may_go_to(&url)?;
                role.iter().try_for_each(|role| secret.may_go_to(&role.sts))?;
                Base::Keys(Keys::in_secret(&secret, reference)?)
            }
            None => Base::Controller,
        };
        Ok(Self { identity: Identity { base, role, region }, url })
    }

    /// For a Secret that gives a part of the call other than its keys.
    pub fn may_send(&self, secret: &Secret) -> Result<(), Note> {
        secret.may_go_to(&self.url)
    }

    pub async fn keys(&self, net: &Net, deadline: Duration, account: &Account) -> Result<Keys, Note> {
        net.aws.keys(&self.identity, deadline, account).await
    }

    pub async fn sign(&self, service: &Service, keys: &Keys, body: String, deadline: Duration) -> Result<Call, Note> {
        service.signed(self.url.as_str(), &self.identity.region, keys, body, deadline).await
    }
}

/// The controller's identity serves only the namespaces that the operator lists, and goes only to AWS's own hosts.
fn check_own_identity(net: &Net, access: &Access<'_>) -> Result<(), Note> {
    let namespace = access.namespace;
    if !net.permissions.aws_identity_namespaces.iter().any(|allowed| allowed == namespace) {
        return Err(Reason::IdentityRefused.note(format!(
            "this namespace may not use the controller's AWS identity; give authSecretRef, \
             or run the controller with --aws-identity-namespace {namespace}"
        )));
    }
    if access.endpoint.is_some() {
        return Err(Reason::IdentityRefused.note("endpoint needs authSecretRef"));
    }
    Ok(())
}

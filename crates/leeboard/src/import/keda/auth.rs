//! Turns a TriggerAuthentication into `authSecretRef` and `roleArn`.

use std::collections::HashSet;

use leeboard_api::marks;
use serde_json::{Map, Value, json};

use super::settings::Settings;
use super::spec::Trigger;
use crate::import::input::Around;
use crate::import::object::{Object, fields, items};
use crate::text::{argument, namespace_flag};

/// KEDA's mode, KEDA's parameter, and the key that Leeboard looks for. A CA needs no mode.
const HTTP: [(&str, &str, &str); 7] = [
    ("bearer", "bearerToken", "token"),
    ("bearer", "token", "token"),
    ("basic", "username", "username"),
    ("basic", "password", "password"),
    ("tls", "cert", "tls.crt"),
    ("tls", "key", "tls.key"),
    ("", "ca", "ca.crt"),
];
const AWS: [(&str, &str); 4] = [
    ("awsAccessKeyID", "AWS_ACCESS_KEY_ID"),
    ("awsAccessKeyId", "AWS_ACCESS_KEY_ID"),
    ("awsSecretAccessKey", "AWS_SECRET_ACCESS_KEY"),
    ("awsSessionToken", "AWS_SESSION_TOKEN"),
];

pub struct Auth {
    /// The TriggerAuthentication's spec, or null.
    pub spec: Value,
    namespace: String,
    pub field: String,
}

impl Auth {
    /// Every caller reads `secretTargetRef` and `podIdentity`. `also_read` has its other sources of parameters.
    pub fn find(
        trigger: &Trigger,
        object: Object,
        around: Around,
        also_read: &[&str],
        settings: &mut Settings,
    ) -> Self {
        let field = format!("{}.authenticationRef", settings.path);
        let mut auth = Self { spec: Value::Null, namespace: object.namespace().into(), field };
        let Some(reference) = &trigger.authentication_ref else { return auth };
        let kind = reference.kind.as_deref().filter(|kind| !kind.is_empty()).unwrap_or("TriggerAuthentication");
        let name = reference.name.as_str();
        let mut referred = match around.authentication(kind, name) {
            Some(Ok(referred)) => referred,
            Some(Err(invalid)) => {
                settings.report.error(&auth.field, invalid);
                return auth;
            }
            None => {
                settings.report.lost(&auth.field, format!("{kind} {name} is not in the input; add it"));
                return auth;
            }
        };
        auth.spec = referred["spec"].take();
        let found = Object(&referred);
        let is_read = |name: &str| ["secretTargetRef", "podIdentity"].contains(&name) || also_read.contains(&name);
        for (source, _) in fields(&auth.spec).filter(|(name, _)| !is_read(name)) {
            settings.report.lost(&auth.field, format!("{found} uses {source}; put those values in a Secret"));
        }
        if kind != "TriggerAuthentication" && !auth.entries().is_empty() {
            let text = format!("{found} reads Secrets in KEDA's namespace; copy them to the PodScaler's");
            settings.report.lost(&auth.field, text);
        }
        let reads_config_maps = is_read("configMapTargetRef") && !auth.spec["configMapTargetRef"].is_null();
        if kind != "TriggerAuthentication" && reads_config_maps {
            settings.report.lost(&auth.field, format!("{found} reads ConfigMaps in KEDA's namespace"));
        }
        auth
    }

    fn entries(&self) -> &[Value] {
        items(&self.spec["secretTargetRef"])
    }

    pub fn provider(&self) -> Option<&str> {
        self.spec["podIdentity"]["provider"].as_str().filter(|provider| *provider != "none")
    }

    pub fn for_http(&self, settings: &mut Settings) -> Option<Value> {
        if let Some(provider) = self.provider() {
            settings
                .report
                .lost(&self.field, format!("Leeboard cannot sign HTTP requests with podIdentity {provider}"));
        }
        let mut modes = HashSet::from([String::new()]);
        for setting in ["authModes", "authMode"] {
            let list = settings.take(setting).unwrap_or_default();
            for mode in list.split(',').map(str::trim) {
                if !modes.insert(mode.to_owned()) {
                    continue;
                }
                let mut parameters = HTTP.iter().filter(|(of, ..)| *of == mode).peekable();
                if parameters.peek().is_none() {
                    settings.lost(setting, format!("Leeboard has bearer, basic and tls, but not {mode}"));
                } else if !parameters.any(|(_, name, _)| self.entries().iter().any(|entry| entry["parameter"] == *name))
                {
                    settings.lost(setting, format!("no Secret in the input gives the credentials for {mode}"));
                }
            }
        }
        let used = HTTP.iter().filter(|(mode, ..)| modes.contains(*mode));
        let known = HTTP.map(|(_, parameter, _)| parameter);
        self.secret_ref(&used.map(|(_, parameter, key)| (*parameter, *key)).collect::<Vec<_>>(), &known, settings)
    }

    pub fn for_aws(&self, settings: &mut Settings, source: &mut Value) {
        let identity = &self.spec["podIdentity"];
        let is_operators = settings.take("identityOwner").is_some_and(|owner| owner == "operator");
        let keys: &[_] = if is_operators || self.provider() == Some("aws") { &[] } else { &AWS };
        source["authSecretRef"] = self.secret_ref(keys, &AWS.map(|(parameter, _)| parameter), settings).into();
        source["roleArn"] = identity["roleArn"].as_str().filter(|role| !role.is_empty()).into();
        let is_workloads =
            identity["identityOwner"] == "workload" || (self.provider() == Some("aws-eks") && !is_operators);
        if is_workloads {
            settings.report.lost(&self.field, "the role is that of the workload's ServiceAccount; write it in roleArn");
        }
        if !identity["externalID"].is_null() {
            settings.report.lost(&self.field, "Leeboard assumes a role without podIdentity.externalID");
        }
        if source["authSecretRef"].is_null() {
            self.note_own_aws_identity(settings);
        }
    }

    pub fn note_own_aws_identity(&self, settings: &mut Settings) {
        let namespace = argument(&self.namespace, "NAMESPACE");
        let text = format!(
            "is read with Leeboard's AWS identity in place of KEDA's; give it the same access, and run it with \
            --aws-identity-namespace {namespace}"
        );
        settings.report.note(&settings.path, text);
    }

    /// `used` pairs KEDA's parameters with Leeboard's keys. KEDA ignores the rest of `known` too.
    fn secret_ref(&self, used: &[(&str, &str)], known: &[&str], settings: &mut Settings) -> Option<Value> {
        let (mut secret, mut keys) = (None, Map::new());
        for entry in self.entries() {
            let [parameter, name, key] =
                ["parameter", "name", "key"].map(|field| entry[field].as_str().unwrap_or_default());
            match used.iter().find(|(used, _)| *used == parameter) {
                None if known.contains(&parameter) => {
                    settings
                        .report
                        .note(&self.field, format!("{parameter} is left out, as the trigger does not use it"));
                }
                None => settings
                    .report
                    .lost(&self.field, format!("the parameter {parameter} has no counterpart in a Secret")),
                Some(_) if *secret.get_or_insert(name) != name => {
                    let first = secret.unwrap_or_default();
                    let text = format!("a metric reads one Secret; copy {key} from Secret {name} to Secret {first}");
                    settings.report.lost(&self.field, text);
                }
                Some((_, wanted)) if *wanted != key => drop(keys.insert((*wanted).into(), key.into())),
                Some(_) => {}
            }
        }
        Some(self.reference(secret?, keys, settings))
    }

    /// An `authSecretRef`, with a note on the label that its Secret needs.
    pub fn reference(&self, name: &str, keys: Map<String, Value>, settings: &mut Settings) -> Value {
        let (secret, namespace) = (argument(name, "NAME"), namespace_flag(&self.namespace));
        let command = format!("kubectl label secret {secret}{namespace} {}=true", marks::READABLE);
        settings.report.note(format!("Secret {name}"), format!("needs a label: {command}"));
        json!({"name": name, "keys": Some(keys).filter(|keys| !keys.is_empty())})
    }
}

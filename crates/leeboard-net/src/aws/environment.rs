//! What the controller's `AWS_*` variables say about its region and endpoints.

use std::collections::HashMap;

use leeboard_core::{Note, Reason};

use super::service::{STS, Service};

/// The partitions whose names do not end in amazonaws.com, by the start of their regions.
const DOMAINS: [(&str, &str); 4] =
    [("cn-", "amazonaws.com.cn"), ("eusc-", "amazonaws.eu"), ("us-iso-", "c2s.ic.gov"), ("us-isob-", "sc2s.sgov.gov")];

/// It has no `Debug`, since it may hold keys.
pub(super) struct Environment(HashMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let all = std::env::vars_os();
        let text = all.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self(text.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn variables(&self) -> HashMap<String, String> {
        self.0.clone()
    }

    pub fn own_region(&self) -> Option<&str> {
        self.get("AWS_REGION").or(self.get("AWS_DEFAULT_REGION"))
    }

    pub fn region(&self, given: Option<&str>) -> Result<String, Note> {
        let missing = || Reason::SourceFailed.note("there is no region; give region, or the controller AWS_REGION");
        given.or(self.own_region()).map(str::to_owned).ok_or_else(missing)
    }

    pub fn service_url(&self, service: &Service, region: &str, endpoint: Option<&str>) -> Result<String, Note> {
        self.url(endpoint.or(self.configured(service.endpoint_variable)), service.signing_name, region)
    }

    /// The operator's choice comes first, since an object's `endpoint` may serve one service alone.
    pub fn sts_url(&self, region: &str, endpoint: Option<&str>) -> Result<String, Note> {
        self.url(self.configured(STS.endpoint_variable).or(endpoint), STS.signing_name, region)
    }

    fn configured(&self, name: &str) -> Option<&str> {
        let ignored = self.get("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS").is_some_and(|v| v.eq_ignore_ascii_case("true"));
        self.get(name).filter(|_| !ignored)
    }

    fn url(&self, chosen: Option<&str>, service: &str, region: &str) -> Result<String, Note> {
        if let Some(url) = chosen.or(self.configured("AWS_ENDPOINT_URL")) {
            return Ok(url.to_owned());
        }
        if !is_region(region) {
            return Err(Reason::UrlRefused.note(format!("region {region:?} is not a name such as us-east-1")));
        }
        let domain = DOMAINS.iter().find(|(start, _)| region.starts_with(start)).map_or("amazonaws.com", |(_, d)| d);
        Ok(format!("https://{service}.{region}.{domain}/"))
    }
}

/// Other labels lead to hosts that are not AWS's own: `s3` would name somebody's bucket.
fn is_region(text: &str) -> bool {
    let all = |part: &str, test: fn(&u8) -> bool| !part.is_empty() && part.as_bytes().iter().all(test);
    match text.split('-').collect::<Vec<_>>().as_slice() {
        [words @ .., number] if words.len() >= 2 && words[0].len() <= 4 => {
            words.iter().all(|word| all(word, u8::is_ascii_lowercase)) && all(number, u8::is_ascii_digit)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOUDWATCH: Service =
        Service { signing_name: "monitoring", endpoint_variable: "AWS_ENDPOINT_URL_CLOUDWATCH", ..STS };

    fn with(variables: &[(&str, &str)]) -> Environment {
        Environment(variables.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn default_endpoints_follow_the_partition() {
        let url = |region| with(&[]).service_url(&CLOUDWATCH, region, None).unwrap();
        assert_eq!(url("us-gov-west-1"), "https://monitoring.us-gov-west-1.amazonaws.com/");
        assert_eq!(url("cn-north-1"), "https://monitoring.cn-north-1.amazonaws.com.cn/");
        assert_eq!(with(&[]).sts_url("eu-west-1", None).unwrap(), "https://sts.eu-west-1.amazonaws.com/");
    }

    #[test]
    fn a_region_cannot_name_another_host() {
        for region in ["s3", "s3-us-west-2", "compute-1", "example.org/", "us-east-", ""] {
            assert_eq!(
                with(&[]).service_url(&CLOUDWATCH, region, None).unwrap_err().reason,
                Reason::UrlRefused,
                "{region}"
            );
        }
    }

    #[test]
    fn the_most_specific_setting_wins() {
        let set = with(&[("AWS_ENDPOINT_URL", "all"), ("AWS_ENDPOINT_URL_STS", "sts"), ("AWS_REGION", "eu-west-1")]);
        assert_eq!(set.service_url(&CLOUDWATCH, "r", None).unwrap(), "all");
        assert_eq!(set.service_url(&CLOUDWATCH, "r", Some("given")).unwrap(), "given");
        assert_eq!(set.sts_url("r", Some("given")).unwrap(), "sts");
        assert_eq!(set.region(None).unwrap(), "eu-west-1");
        assert_eq!(set.region(Some("us-east-1")).unwrap(), "us-east-1");
        assert!(with(&[]).region(None).is_err());
    }
}

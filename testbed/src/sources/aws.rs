//! moto, an independent implementation of CloudWatch, SQS, STS and IAM, on loopback.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::host::ports::free_port;
use crate::host::process::{Process, Scratch, tail};
use crate::host::tools::tool;
use crate::scenarios::controller::Launch;
use crate::scenarios::wait::eventually;

const REGION: &str = "us-east-1";
const DUMMY_KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "CONTROLLER"), ("AWS_SECRET_ACCESS_KEY", "dummy")];

impl Launch {
    /// Sends all of its AWS calls to `url`.
    pub fn aws_at(self, url: &str) -> Self {
        self.env(&[("AWS_ENDPOINT_URL", url), ("AWS_REGION", REGION)])
    }

    /// Gives it the static key `CONTROLLER`.
    pub fn aws_keys(self) -> Self {
        self.env(&DUMMY_KEYS)
    }
}

/// It is killed when dropped.
pub struct Moto {
    pub url: String,
    http: reqwest::Client,
    process: Process,
    _scratch: Scratch,
}

impl Moto {
    pub async fn start() -> Result<Self> {
        let (scratch, port) = (Scratch::new()?, free_port()?.to_string());
        let url = format!("http://127.0.0.1:{port}");
        let mut command = tool("moto_server")?;
        command.args(["-H", "127.0.0.1", "-p", &port]).envs(DUMMY_KEYS).env("AWS_ENDPOINT_URL", &url);
        let process = Process::spawn(&mut command, scratch.path().join("moto.log"))?;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(60)).build()?;
        let moto = Self { url, http, process, _scratch: scratch };
        let ready = eventually("moto to answer", || moto.cloudwatch("ListMetrics", json!({}))).await;
        ready.with_context(|| tail(moto.process.log(), 20))?;
        Ok(moto)
    }

    /// Publishes a load balancer's `RequestCount` for a zone, at a time in seconds since the epoch.
    pub async fn put_requests(&self, zone: &str, at: i64, count: u32) -> Result<()> {
        let dimensions = json!([{"Name": "AvailabilityZone", "Value": zone}]);
        let datum = json!({"MetricName": "RequestCount", "Dimensions": dimensions, "Timestamp": at, "Value": count});
        self.cloudwatch("PutMetricData", json!({"Namespace": "AWS/ApplicationELB", "MetricData": [datum]})).await
    }

    /// Makes moto verify every signature from now on, and returns the id and secret of a key that may do anything.
    pub async fn require_signatures(&self) -> Result<(String, String)> {
        let policy =
            json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]});
        self.iam("CreateUser", &[]).await?;
        self.iam("PutUserPolicy", &[("PolicyName", "all"), ("PolicyDocument", &policy.to_string())]).await?;
        let key = self.create_key().await?;
        self.verify_signatures(true).await?;
        Ok(key)
    }

    pub(super) async fn create_key(&self) -> Result<(String, String)> {
        let key = self.iam("CreateAccessKey", &[]).await?;
        let field = |name| Some(key.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.to_owned());
        field("AccessKeyId").zip(field("SecretAccessKey")).context("moto made no key")
    }

    pub(super) async fn verify_signatures(&self, is_on: bool) -> Result<()> {
        let unverified_calls = if is_on { "0" } else { "1000000" };
        let reset = self.http.post(format!("{}/moto-api/reset-auth", self.url));
        send(reset.header("content-type", "text/plain").body(unverified_calls)).await.map(drop)
    }

    pub(super) async fn forward(&self, headers: http::HeaderMap, body: String) -> Result<reqwest::Response> {
        Ok(self.http.post(&self.url).headers(headers).body(body).send().await?)
    }

    pub(super) async fn iam(&self, action: &str, more: &[(&str, &str)]) -> Result<String> {
        let form = [&[("Action", action), ("Version", "2010-05-08"), ("UserName", "reader")], more].concat();
        send(self.request("iam").form(&form)).await
    }

    pub(super) async fn sqs(&self, action: &str, body: Value) -> Result<()> {
        self.call("sqs", &format!("AmazonSQS.{action}"), body).await
    }

    async fn cloudwatch(&self, action: &str, body: Value) -> Result<()> {
        self.call("monitoring", &format!("GraniteServiceVersion20100801.{action}"), body).await
    }

    async fn call(&self, service: &str, target: &str, body: Value) -> Result<()> {
        let request = self.request(service).header("content-type", "application/x-amz-json-1.0");
        send(request.header("x-amz-target", target).body(body.to_string())).await.map(drop)
    }

    /// moto tells its services apart by the scope of the signature.
    fn request(&self, service: &str) -> reqwest::RequestBuilder {
        let scope = format!("dummy/20260101/{REGION}/{service}/aws4_request");
        let authorization = format!("AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0");
        self.http.post(&self.url).header("authorization", authorization)
    }
}

async fn send(request: reqwest::RequestBuilder) -> Result<String> {
    let response = request.send().await?;
    let (status, body) = (response.status(), response.text().await?);
    ensure!(status.is_success(), "moto answered {status}: {body}");
    Ok(body)
}

//! The container image: a static binary and the CA roots, on no base image.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::VERSION;
use super::files::{self, Entries, Entry, gzip, sha256, tar};
use crate::Result;

const MAX_BYTES: usize = 30_000_000;
/// Its settings are for glibc's allocator. Large buffers go back to the system when they are freed, all threads share one
/// heap, and each keeps some small blocks at hand. The heap asks for huge pages, which cost up to 2 MiB and save a tenth
/// of the CPU on a virtual machine. The benchmark reads this file too.
const ENVIRONMENT: &str = include_str!("environment.txt");
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// For one platform.
pub struct Image {
    platform: &'static str,
    /// Uncompressed.
    layer: Vec<u8>,
    config: Vec<u8>,
}

impl Image {
    pub fn new(platform: &'static str, binary: Vec<u8>) -> Result<Self> {
        let entries = Entries::from([
            ("etc/ssl/certs/ca-certificates.crt".into(), Entry::File(ca_roots().into_bytes())),
            ("leeboard".into(), Entry::Program(binary)),
        ]);
        let layer = tar(&entries)?;
        eprintln!("The image for {platform} has {:.1} MB, uncompressed", layer.len() as f64 / 1e6);
        if layer.len() > MAX_BYTES {
            return Err(format!("the image for {platform} is over {} MB", MAX_BYTES / 1_000_000));
        }

        let config = json!({
            "architecture": platform,
            "os": "linux",
            "config": {
                "User": "65532:65532",
                "Env": ENVIRONMENT.lines().collect::<Vec<_>>(),
                "Entrypoint": ["/leeboard"],
                "Cmd": ["run"],
                "Labels": {
                    "org.opencontainers.image.title": "Leeboard",
                    "org.opencontainers.image.version": VERSION,
                    "org.opencontainers.image.licenses": "Apache-2.0",
                },
            },
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", sha256(&layer))]},
        });
        Ok(Self { platform, layer, config: config.to_string().into_bytes() })
    }

    /// As `docker load` reads it.
    pub fn into_docker_archive(self, name: &str) -> Result<Vec<u8>> {
        let config = format!("{}.json", sha256(&self.config));
        let manifest = json!([{"Config": config, "RepoTags": [name], "Layers": ["layer.tar"]}]).to_string();
        tar(&Entries::from([
            (config, Entry::File(self.config)),
            ("layer.tar".into(), Entry::File(self.layer)),
            ("manifest.json".into(), Entry::File(manifest.into_bytes())),
        ]))
    }
}

/// Writes an OCI layout that holds one index of all the images, and returns the index's digest.
pub fn write_layout(folder: &Path, images: &[Image]) -> Result<String> {
    let blob = |media_type: &str, bytes: &[u8]| -> Result<Value> {
        files::write(&folder.join("blobs/sha256").join(sha256(bytes)), bytes)?;
        Ok(json!({"mediaType": media_type, "digest": format!("sha256:{}", sha256(bytes)), "size": bytes.len()}))
    };

    let mut manifests = Vec::new();
    for image in images {
        let config = blob("application/vnd.oci.image.config.v1+json", &image.config)?;
        let layer = blob("application/vnd.oci.image.layer.v1.tar+gzip", &gzip(&image.layer)?)?;
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]});
        let mut descriptor = blob(MANIFEST, manifest.to_string().as_bytes())?;
        descriptor["platform"] = json!({"os": "linux", "architecture": image.platform});
        manifests.push(descriptor);
    }
    let index =
        |manifests: &[Value]| json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}).to_string();
    let descriptor = blob(INDEX, index(&manifests).as_bytes())?;

    files::write(&folder.join("oci-layout"), json!({"imageLayoutVersion": "1.0.0"}).to_string())?;
    files::write(&folder.join("index.json"), index(std::slice::from_ref(&descriptor)))?;
    Ok(descriptor["digest"].as_str().unwrap_or_default().into())
}

/// Mozilla's, as of `Cargo.lock`. The builder's own would differ from one machine to the next.
fn ca_roots() -> String {
    let mut pem = String::new();
    for certificate in webpki_root_certs::TLS_SERVER_ROOT_CERTS {
        // 48 bytes make one line of 64 characters.
        let lines: Vec<String> = certificate.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk)).collect();
        pem += &format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"));
    }
    pem
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::process::{built, read};

    #[test]
    fn the_index_has_each_platform_and_only_the_binaries_change_its_digest() -> Result {
        let folder = built("layout-test")?;
        let digest = |arm: &[u8]| {
            files::empty_folder(&folder)?;
            write_layout(&folder, &[Image::new("amd64", b"x86".into())?, Image::new("arm64", arm.into())?])
        };
        let (other, first, second) = (digest(b"other")?, digest(b"arm")?, digest(b"arm")?);
        assert!(first == second && first != other);

        let blob = |digest: &str| folder.join("blobs").join(digest.replace(':', "/"));
        let parse = |digest: &str| serde_json::from_slice::<Value>(&files::read(&blob(digest)).unwrap()).unwrap();
        let arm = &parse(&first)["manifests"][1];
        assert_eq!(arm["platform"]["architecture"], "arm64");
        let layer = blob(parse(arm["digest"].as_str().unwrap())["layers"][0]["digest"].as_str().unwrap());
        assert_eq!(read(Command::new("tar").arg("-xzOf").arg(layer).arg("leeboard"))?, "arm");
        std::fs::remove_dir_all(&folder).map_err(|error| error.to_string())
    }
}

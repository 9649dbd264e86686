//! Writes an OCI image layout that holds one index, with an image for each architecture.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::architecture::Architecture;
use crate::layer::Layer;

const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";

pub struct Layout {
    folder: PathBuf,
    images: Vec<Value>,
}

impl Layout {
    /// The blobs of an earlier build stay, and nothing refers to them.
    pub fn create(folder: PathBuf) -> Self {
        fs::create_dir_all(folder.join("blobs/sha256")).unwrap();
        Self {
            folder,
            images: Vec::new(),
        }
    }

    /// Returns how many bytes its layers have, compressed.
    pub fn add_image(
        &mut self,
        architecture: Architecture,
        config: Value,
        layers: &[Layer],
    ) -> u64 {
        let archives: Vec<_> = layers.iter().map(Layer::to_tar).collect();
        let stored: Vec<_> = archives
            .iter()
            .map(|it| self.store(LAYER, &gzip(it)))
            .collect();
        let unpacked: Vec<_> = archives.iter().map(|it| digest(it)).collect();
        let config = json!({
            "os": "linux",
            "architecture": architecture.to_string(),
            "config": config,
            "rootfs": {"type": "layers", "diff_ids": unpacked},
        });
        let config = self.store_json(CONFIG, &config);
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": stored});
        let mut image = self.store_json(MANIFEST, &manifest);
        image["platform"] = json!({"os": "linux", "architecture": architecture.to_string()});
        self.images.push(image);
        stored.iter().filter_map(|it| it["size"].as_u64()).sum()
    }

    pub fn finish(self) -> PathBuf {
        let index_of =
            |listed: &[Value]| json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": listed});
        let mut index = self.store_json(INDEX, &index_of(&self.images));
        index["annotations"] =
            json!({"org.opencontainers.image.ref.name": env!("CARGO_PKG_VERSION")});
        let write = |name, content: Value| fs::write(self.folder.join(name), content.to_string());
        write("index.json", index_of(&[index])).unwrap();
        write("oci-layout", json!({"imageLayoutVersion": "1.0.0"})).unwrap();
        self.folder
    }

    fn store_json(&self, media_type: &str, content: &Value) -> Value {
        self.store(media_type, content.to_string().as_bytes())
    }

    /// Returns the blob's descriptor.
    fn store(&self, media_type: &str, content: &[u8]) -> Value {
        let digest = digest(content);
        let file = self.folder.join("blobs").join(digest.replace(':', "/"));
        fs::write(file, content).unwrap();
        json!({"mediaType": media_type, "digest": digest, "size": content.len()})
    }
}

fn digest(content: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(content)))
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

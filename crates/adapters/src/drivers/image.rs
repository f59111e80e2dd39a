//! An attached image, for products that take its bytes.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use laneway_core::{Failure, FailureKind, model::Turn};

pub(super) struct Image {
    pub media_type: &'static str,
    pub base64: String,
}

impl Image {
    pub fn attached_to(turn: &Turn) -> Result<Vec<Self>, Failure> {
        turn.options.images.iter().map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Result<Self, Failure> {
        let unusable =
            |why: &str| Failure::new(FailureKind::Error, format!("cannot attach {}: {why}", path.display()));
        let bytes = fs::read(path).map_err(|error| unusable(&error.to_string()))?;
        // An API refuses an image whose stated type is wrong, and file names often are.
        let media_type = match bytes.as_slice() {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xFF, 0xD8, ..] => "image/jpeg",
            [b'G', b'I', b'F', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', ..] => "image/webp",
            _ => return Err(unusable("models take PNG, JPEG, GIF and WebP")),
        };
        Ok(Self { media_type, base64: BASE64_STANDARD.encode(bytes) })
    }
}

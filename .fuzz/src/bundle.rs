//! Several files as one input.

use std::fs;
use std::path::{Component, Path};

use memchr::memmem;

const OPEN: &[u8] = b"\n==> ";
const CLOSE: &[u8] = b" <==\n";

/// One byte that chooses the command, then each file under a heading: `==> PATH <==`.
pub struct Bundle {
    pub(crate) choice: u8,
    pub(crate) files: Vec<File>,
}

#[derive(Clone)]
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) content: Vec<u8>,
}

impl Bundle {
    /// Any bytes are a bundle, if only an empty one.
    pub fn parse(input: &[u8]) -> Self {
        let bounds: Vec<_> = memmem::find_iter(input, OPEN).chain([input.len()]).collect();
        let file = |bounds: &[usize]| {
            let section = &input[bounds[0] + OPEN.len()..bounds[1]];
            let (path, rest) = section.split_at(memmem::find(section, CLOSE)?);
            let path = String::from_utf8_lossy(path).into_owned();
            Some(File { path, content: rest[CLOSE.len()..].to_vec() })
        };
        let choice = input.first().copied().unwrap_or_default();
        Self { choice, files: bounds.windows(2).filter_map(file).collect() }
    }

    /// Writes as much of the bundle as fits into `buffer`, and gives its length.
    pub fn store(&self, buffer: &mut [u8]) -> usize {
        let mut bytes = vec![self.choice];
        for file in &self.files {
            bytes.extend([OPEN, file.path.as_bytes(), CLOSE, &file.content].concat());
        }
        let length = bytes.len().min(buffer.len());
        buffer[..length].copy_from_slice(&bytes[..length]);
        length
    }

    /// Writes the files below `folder`, except those whose paths lead elsewhere or cannot exist.
    pub(crate) fn unpack(&self, folder: &Path) {
        for file in &self.files {
            let relative = Path::new(&file.path);
            if relative.components().all(|part| matches!(part, Component::Normal(_))) {
                let _ = fs::create_dir_all(folder.join(relative.parent().unwrap_or(relative)))
                    .and_then(|()| fs::write(folder.join(relative), &file.content));
            }
        }
    }
}

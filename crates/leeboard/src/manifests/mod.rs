//! Reads Kubernetes objects from files, as kubectl does, and remembers the line of each field.
//!
//! A file becomes one compact tree. Only the objects that a command works on become JSON values, one at a time,
//! since those take up to eighty times the memory of their text.

mod builder;
mod document;
mod index;
mod json;
mod scalar;
mod tree;
mod yaml;

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};

use miette::{Result, ensure, miette};

use self::builder::Builder;
pub use self::document::Document;
pub use self::index::Index;
pub use self::tree::Size;
use crate::text::plain;

/// The most that one file may hold, with each alias counted as what it stands for.
pub const MAX_FILE: Size = Size { values: 8_000_000, bytes: 128 << 20 };
const MAX_OBJECTS: usize = 1_000_000;
/// kubectl's own limit.
const MAX_DEPTH: usize = 10_000;

/// Why a file cannot be read. It never quotes the file, which may hold a Secret.
struct Fault {
    line: u32,
    problem: String,
}

impl Fault {
    fn new(line: u32, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }

    fn too_deep(line: u32) -> Self {
        Self::new(line, format!("over {MAX_DEPTH} levels deep; nest it less"))
    }

    fn too_many_objects(line: u32) -> Self {
        Self::new(line, format!("over {MAX_OBJECTS} objects; split it"))
    }
}

/// The objects of all files, in order. `-` is standard input.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Document>> {
    paths.iter().try_fold(Vec::new(), |mut all, path| {
        all.extend(read_file(path)?);
        Ok(all)
    })
}

/// The objects of one file. An error starts with the file's name.
pub fn read_file(path: &Path) -> Result<Vec<Document>> {
    let file = file_name(path);
    let bytes = load(path, MAX_FILE.bytes)
        .map_err(|error| miette!("{file}: {error}; name a YAML or JSON file, or - for standard input"))?;
    parse(&file, &bytes)
}

/// What messages call a file.
pub fn file_name(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".to_owned() } else { plain(&path.to_string_lossy()) }
}

/// Stops one byte past the limit, which is enough to tell that the file is too large.
pub fn load(path: &Path, limit: usize) -> std::io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    Ok(bytes)
}

/// The objects in a file's content. An error starts with `file`.
pub fn parse(file: &str, bytes: &[u8]) -> Result<Vec<Document>> {
    let too_large = || miette!("{file}: larger than {} MiB; split it", MAX_FILE.bytes >> 20);
    ensure!(bytes.len() <= MAX_FILE.bytes, too_large());
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    ensure!(text.len() <= MAX_FILE.bytes, too_large());
    documents(file, text, is_lossy).map_err(|Fault { line, problem }| miette!("{file}:{line}: {problem}"))
}

fn documents(file: &str, text: Cow<str>, is_lossy: bool) -> Result<Vec<Document>, Fault> {
    let mut builder = Builder::new(file, is_lossy);
    for (line, part) in parts(&text) {
        read_part(part, line, &mut builder)?;
    }
    drop(text);
    let (tree, roots) = builder.finish();
    document::flatten(tree, roots)
}

/// The text between separators, each part with the number of its first line. kubectl too splits before it parses.
fn parts(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut lines = (1..).zip(text.split_inclusive('\n')).peekable();
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, first_line) = (end, lines.peek()?.0);
        let mut follows_directive = false;
        for (_, line) in lines.by_ref() {
            end += line.len();
            // A directive such as `%YAML 1.1` belongs to the document below it.
            if is_separator(line) && !follows_directive {
                return Some((first_line, &text[start..end - line.len()]));
            }
            let is_blank = line.trim().is_empty() || line.starts_with('#');
            follows_directive =
                line.starts_with("%YAML ") || line.starts_with("%TAG ") || (follows_directive && is_blank);
        }
        Some((first_line, &text[start..end]))
    })
}

fn is_separator(line: &str) -> bool {
    let Some(rest) = line.strip_prefix("---").map(str::trim) else { return false };
    // In a file whose lines end in a bare carriage return, what follows a comment is the rest of the file.
    rest.is_empty() || (rest.starts_with('#') && !rest.contains('\r'))
}

/// kubectl takes JSON objects one after another, as jq prints them, and reads as YAML whatever is not JSON.
fn read_part(part: &str, line: u32, builder: &mut Builder) -> Result<(), Fault> {
    // Files that were joined keep their byte-order marks.
    let part = part.trim_start_matches('\u{feff}');
    let rest = json::read(part, line, builder)?;
    if rest.text.trim_ascii().is_empty() {
        return Ok(());
    }
    yaml::read(rest.text, rest.line, builder).map_err(|error| match error {
        yaml::Error::Syntax(fault) => rest.fault.unwrap_or(fault),
        yaml::Error::Refused(fault) => fault,
    })
}

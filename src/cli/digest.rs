//! `swimlane-merge digest`.

use std::path::{Path, PathBuf};

use serde_json::json;
use swimlane_capture::{Digest, Digests, Run, Shard};
use swimlane_report::{plain, plain_json};
use swimlane_timeline::dispatches;

use super::console;
use super::inputs::ReadingArgs;
use crate::failure::{Exit, Failure, blame_memory_on};
use crate::output;
use crate::plan::no_captures;

#[derive(clap::Args)]
pub(super) struct DigestArgs {
    /// A run's folder, a folder above it, or files
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The folder for the digests. Those that it already holds are not made again
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Make only the I-th of N shares, counted from 0. Every shard must see the same files
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    /// Print the digests' paths as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub(super) fn run(args: &DigestArgs) -> Result<Exit, Failure> {
    let members = |run: &Run| dispatches(run, None).into_iter().map(|it| it.members).collect();
    let digests = Digests::plan(&args.paths, &args.reading.options(), args.shard, members)?;
    if digests.total == 0 {
        return Err(no_captures(&args.paths, &digests.unused));
    }
    for unused in &digests.unused {
        let line = format!("not used: {}: {}", unused.path.display(), unused.reason);
        console::tell("note", &line);
    }
    let (mut written, mut kept, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    // One trace that cannot be read does not keep the others from being digested.
    for (digest, made) in digests.own.iter().zip(digests.each(|it| write(it, &args.output))) {
        let path = args.output.join(&digest.name).display().to_string();
        match made {
            Ok(true) => written.push(path),
            Ok(false) => kept.push(path),
            Err(failure) => errors.push(failure.to_string()),
        }
    }
    errors.iter().for_each(|error| console::tell("error", error));
    console::print(&if args.json {
        let result =
            json!({ "schema_version": 1, "written": written, "kept": kept, "errors": errors });
        plain_json(&format!("{result:#}")).into_owned()
    } else {
        let folder = args.output.display().to_string();
        let (written, kept, total) = (written.len(), kept.len(), digests.total);
        format!(
            "{}: {written} written and {kept} already there, of {total} in all\n",
            plain(&folder)
        )
    })?;
    Ok(if errors.is_empty() { Exit::Done } else { Exit::Unreadable })
}

/// Writes `digest` into `folder`, and says whether that was still to be done.
fn write(digest: &Digest, folder: &Path) -> Result<bool, Failure> {
    let path = folder.join(&digest.name);
    blame_memory_on(digest.input(), 0);
    let Some(bytes) = digest.make(&path)? else { return Ok(false) };
    // A link that has the digest's name may lead anywhere.
    let detached = output::detach(&path).map_err(|error| Failure::write(&path, &error));
    match detached.and_then(|()| output::write(&path, |file| file.write_all(&bytes))) {
        Err(Failure::Write { path, cause, .. }) => Err(Failure::Write {
            path,
            cause,
            remedy: "Give `-o` a folder that can be written and has room",
        }),
        written => written.map(|()| true),
    }
}

//! Writes a simulated job: a preset, with any of its fields changed.

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use swimlane_sim::{Job, TorchJob, TrainingJob};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Writes the captures of a simulated multi-rank job.
#[derive(Parser)]
#[command(
    after_help = "Example: simulate decode out --set ranks=8 --set comm=ring --set 'drift_ppm=[50,-50]'"
)]
struct Args {
    /// The job to start from
    preset: Preset,
    /// The folder to write into
    #[arg(required_unless_present = "show")]
    dir: Option<PathBuf>,
    /// Change a field of the job; the value is JSON or a bare word
    #[arg(long, value_name = "FIELD=VALUE")]
    set: Vec<String>,
    /// Which job training-random is
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Save the true times as JSON
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// Print the job's fields instead of writing it
    #[arg(long, conflicts_with_all = ["dir", "truth"])]
    show: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    /// A healthy 4-rank job of about 1 ms
    Small,
    /// The job in fixtures/dfx_outputs
    Example,
    /// 16 ranks of 20,000 rows
    Decode,
    /// 1 rank of 860,000 rows
    Prefill,
    /// 1,024 ranks of 2,000 rows
    Wide,
    /// 16 ranks of 860,000 rows
    Huge,
    /// A healthy 4-rank PyTorch job of about 15 ms
    Torch,
    /// 20 s of PyTorch with wall clocks that drift by 50 ppm, and a straggler
    TorchDrifting,
    /// 8 PyTorch ranks of about 50 MB
    TorchBenchmark,
    /// A healthy 4-rank PyTorch training job, into which faults can be planted
    Training,
    /// A random training job, with or without a fault: that of --seed
    TrainingRandom,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let simpler = |job| args.run(job, |job: &Job, dir| job.write(dir));
    let torch = |job| args.run(job, |job: &TorchJob, dir| job.write(dir));
    let training = |job| args.run(job, |job: &TrainingJob, dir| job.write(dir));
    let outcome = match args.preset {
        Preset::Small => simpler(Job::default()),
        Preset::Example => simpler(Job::example()),
        Preset::Decode => simpler(Job::decode()),
        Preset::Prefill => simpler(Job::prefill()),
        Preset::Wide => simpler(Job::wide()),
        Preset::Huge => simpler(Job::huge()),
        Preset::Torch => torch(TorchJob::default()),
        Preset::TorchDrifting => torch(TorchJob::drifting()),
        Preset::TorchBenchmark => torch(TorchJob::benchmark()),
        Preset::Training => training(TrainingJob::default()),
        Preset::TrainingRandom => training(TrainingJob::random(args.seed)),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

impl Args {
    fn run<J, T>(&self, preset: J, write: impl Fn(&J, &PathBuf) -> std::io::Result<T>) -> Result<()>
    where
        J: Serialize + DeserializeOwned,
        T: Serialize,
    {
        let job = self.set.iter().try_fold(preset, |job, setting| {
            with_setting(&job, setting).map_err(|error| format!("--set {setting}: {error}"))
        })?;
        let Some(dir) = &self.dir else {
            println!("{}", serde_json::to_string_pretty(&job)?);
            return Ok(());
        };
        let truth = write(&job, dir)?;
        if let Some(path) = &self.truth {
            fs::write(path, serde_json::to_vec(&truth)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
        }
        Ok(())
    }
}

fn with_setting<J: Serialize + DeserializeOwned>(job: &J, setting: &str) -> Result<J> {
    let (field, value) = setting.split_once('=').ok_or("expected FIELD=VALUE")?;
    let mut fields = serde_json::to_value(job)?;
    fields[field] = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
    Ok(serde_json::from_value(fields)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_json_or_a_bare_word() {
        let job = with_setting(&Job::default(), "ranks=2").unwrap();
        let job = with_setting(&job, "comm=ring").unwrap();
        assert_eq!((job.ranks, job.comm), (2, swimlane_sim::Comm::Ring));
    }

    #[test]
    fn a_field_that_does_not_exist_is_named() {
        let error = with_setting(&Job::default(), "rank=2").unwrap_err();
        assert!(error.to_string().contains("unknown field `rank`"), "{error}");
    }
}

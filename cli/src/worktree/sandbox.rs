//! Running one of the steps of [`inside`](super::inside) in a card's sandbox.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
};

use serde::de::DeserializeOwned;

use super::inside::Step;
use crate::{
    Result,
    errand::{self, Job, scratch},
};

const ANSWER_BYTES: u64 = 64 << 20;
const BUNDLE_BYTES: u64 = 16 << 30;

pub(super) struct Sandbox<'a>(pub(super) errand::Sandbox<'a>);

impl Sandbox<'_> {
    pub(super) async fn ask<T: DeserializeOwned>(&self, step: Step) -> Result<T> {
        let mut answer = Vec::new();
        self.run(step, io::empty(), &mut answer, ANSWER_BYTES).await?;
        Ok(serde_json::from_slice(&answer).map_err(|_| "git's answer makes no sense")?)
    }

    /// What the step prints.
    pub(super) async fn take(&self, step: Step) -> Result<File> {
        let mut file = scratch()?;
        self.run(step, io::empty(), &mut file, BUNDLE_BYTES).await?;
        Ok(file)
    }

    pub(super) async fn give(&self, step: Step, mut file: File) -> Result<()> {
        file.rewind()?;
        self.run(step, file, io::sink(), ANSWER_BYTES).await
    }

    async fn run(&self, step: Step, input: impl Read, output: impl Write, output_bytes: u64) -> Result<()> {
        let job = Job { output_bytes, ..Job::step("git", &["git", &serde_json::to_string(&step)?]) };
        self.0.run(&job, input, output).await
    }
}

//! The path to which `quiver hook` posts. What arrives here can change only this agent's own status.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use http_body_util::{BodyExt, Limited};
use hyper::{StatusCode, body::Incoming};
use tokio::{sync::Semaphore, time::timeout};
use wire::{quota::Quota, text::size};

use crate::{
    agent::{Agent, HOOK_BYTES},
    lock,
};

const RATE: (u32, Duration) = (200, Duration::from_secs(2));
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const BODIES: usize = 8;

pub(super) struct Hooks {
    agent: Agent,
    rate: Mutex<Quota>,
    bodies: Semaphore,
}

impl Hooks {
    pub(super) fn new(agent: Agent) -> Self {
        Self { agent, rate: Mutex::new(Quota::new(RATE.0, RATE.1)), bodies: Semaphore::new(BODIES) }
    }

    pub(super) async fn post(&self, event: &str, body: &mut Incoming) -> Result<(), (StatusCode, String)> {
        if lock(&self.rate).admit(Instant::now(), String::new).is_none() {
            let why = format!("hooks are over their limit of {} in {} seconds", RATE.0, RATE.1.as_secs());
            return Err((StatusCode::TOO_MANY_REQUESTS, why));
        }
        let _place = self.bodies.acquire().await;
        let Ok(Ok(body)) = timeout(BODY_TIMEOUT, Limited::new(body, HOOK_BYTES).collect()).await else {
            let why = format!("a hook's body must arrive whole, and be at most {}", size(HOOK_BYTES as u64));
            return Err((StatusCode::PAYLOAD_TOO_LARGE, why));
        };
        self.agent.hook(event, &body.to_bytes());
        Ok(())
    }
}

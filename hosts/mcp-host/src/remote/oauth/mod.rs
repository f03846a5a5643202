//! OAuth 2.1, as MCP uses it. Each [`Step`] of a login runs in the card's sandbox, so its arrows decide.

mod challenge;
mod discovery;
mod grant;

use std::time::Duration;

pub(super) use challenge::Challenge;
pub use discovery::{Found, Provider};
pub(super) use grant::Refusal;
pub use grant::{Grant, Registered, Tokens};
use serde::{Deserialize, Serialize};
use wire::site::Rule;

use super::{Address, Trust, http::Client};

/// The variable that holds the [`Grant`], as JSON.
pub const GRANT: &str = "QUIVER_OAUTH";
/// The card's secrets. The kernel lets it replace those that start with [`wire::host::RENEWED`].
pub const ACCESS_TOKEN: &str = "QUIVER_RENEWED_ACCESS_TOKEN";
pub const REFRESH_TOKEN: &str = "QUIVER_RENEWED_REFRESH_TOKEN";
pub const CLIENT_SECRET: &str = "QUIVER_CLIENT_SECRET";

const ANSWER_BYTES: usize = 256 << 10;
const STEP_TIME: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub enum Step {
    /// Answered with [`Found`]. It reaches only the hosts in `sites`.
    Discover { address: Address, sites: Vec<Rule> },
    /// Answered with `Result<Registered, String>`, whose error is the server's refusal.
    Register { provider: Box<Provider>, redirect: String, scope: String },
    /// Answered with [`Tokens`]. Without `secret`, a client that has one uses the card's.
    Exchange { grant: Grant, secret: Option<String>, code: String, verifier: String, redirect: String },
}

impl Step {
    /// Returns the JSON of its answer.
    pub async fn run(self, trust: Trust) -> Result<String, String> {
        let client = Client::new(trust);
        let work = async {
            match self {
                Self::Discover { address, sites } => {
                    json(discovery::discover(&client, &address, &sites).await?)
                }
                Self::Register { provider, redirect, scope } => {
                    json(grant::register(&client, &provider, &redirect, &scope).await?)
                }
                Self::Exchange { grant, secret, code, verifier, redirect } => {
                    let form = [
                        ("grant_type", "authorization_code"),
                        ("code", &code),
                        ("code_verifier", &verifier),
                        ("redirect_uri", &redirect),
                    ];
                    let secret = secret.or(std::env::var(CLIENT_SECRET).ok().filter(|_| grant.has_secret));
                    let tokens = grant.ask(&client, secret.as_deref(), &form).await;
                    json(tokens.map_err(|(Refusal::ForNow(why) | Refusal::ForGood(why))| {
                        format!("the authorization server gave no token: {why}")
                    })?)
                }
            }
        };
        tokio::time::timeout(STEP_TIME, work).await.map_err(|_| "the server did not answer in time")?
    }
}

fn json(value: impl Serialize) -> Result<String, String> {
    serde_json::to_string(&value).map_err(|error| error.to_string())
}

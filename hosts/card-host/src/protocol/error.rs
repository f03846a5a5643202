//! What a request can be answered with.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Code {
    BadRequest,
    ProtocolMismatch,
    MethodNotFound,
    InvalidParams,
    TooLarge,
    NotReady,
    PermissionDenied,
    NotConnected,
    NotVisible,
    RateLimited,
    QuotaExceeded,
    NotFound,
    Busy,
    BudgetPaused,
    HostNotAllowed,
    NetworkError,
    FsDenied,
    FsError,
    Timeout,
    UserCancelled,
    Unavailable,
    Internal,
}

impl Code {
    /// Cards show the message to the user as it is.
    pub(super) fn because(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), data: None, is_logged: false }
    }

    /// The card reached for something that it was not given.
    pub(super) fn is_refusal(self) -> bool {
        matches!(self, Self::PermissionDenied | Self::NotConnected | Self::HostNotAllowed | Self::FsDenied)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Error {
    pub(super) code: Code,
    pub(super) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data: Option<Value>,
    /// The kernel refused it, so the log has it already.
    #[serde(skip)]
    pub(super) is_logged: bool,
}

impl Error {
    pub(super) fn with(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    pub(super) fn denied(permission: &str) -> Self {
        let message = format!("This card has not been granted the permission {permission}.");
        Code::PermissionDenied.because(message).with(json!({"permission": permission}))
    }

    pub(super) fn limited(wait: Duration) -> Self {
        let wait = wait.as_millis().max(1);
        Code::RateLimited
            .because(format!("Too many calls. Try again in {wait} ms."))
            .with(json!({"retryAfterMs": wait}))
    }
}

pub(super) enum Reply {
    /// The method has no result.
    Done,
    /// The result's JSON text.
    Json(String),
    /// The method calls [`Protocol::answer`](super::Protocol::answer) when it knows.
    Later,
}

pub(super) type Answer = Result<Reply, Error>;

pub(super) fn result(value: Value) -> Answer {
    Ok(Reply::Json(value.to_string()))
}

//! HTTP responses: plain JSON where that will do, else a stream of server-sent events.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use http_body_util::{Either, Full, StreamBody};
use hyper::{
    StatusCode,
    body::Frame,
    header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue},
};
use rmcp::{
    model::{ErrorCode, ErrorData},
    transport::common::http_header::{EVENT_STREAM_MIME_TYPE, JSON_MIME_TYPE},
};
use tokio::time::timeout;
use wire::json::one_line;

use super::message::{Event, Events, Pieces};

/// A call that is silent for this long becomes a stream, and gets a comment as often, so that no client gives up.
const CALL_SILENCE: Duration = Duration::from_secs(10);
/// The same for a stream of notices. Common clients drop one after five minutes.
pub(super) const NOTICE_SILENCE: Duration = Duration::from_secs(120);
/// The largest reply that is copied into one piece.
const SMALL: usize = 16 << 10;

type Body = Either<Full<Bytes>, StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;
pub(super) type Response = hyper::Response<Body>;

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub(super) fn refusal(status: StatusCode, why: impl Into<String>) -> Response {
    json(status, Event::Rejection(ErrorData::invalid_request(why.into(), None), None).into_pieces())
}

pub(super) fn json(status: StatusCode, pieces: Pieces) -> Response {
    let length: usize = pieces.iter().map(Bytes::len).sum();
    let mut response = empty(status);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON_MIME_TYPE));
    if length <= SMALL {
        *response.body_mut() = Either::Left(Full::new(pieces.concat().into()));
    } else {
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
        *response.body_mut() = streamed(stream::iter(pieces).boxed());
    }
    response
}

/// The response for an event that nothing follows.
pub(super) fn last(event: Event) -> Response {
    let status = match &event {
        Event::Rejection(why, _) if why.code == ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        Event::Rejection(..) | Event::Rejected(_) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    };
    json(status, event.into_pieces())
}

/// Waits to see which form the answer needs. A client that takes no stream gets only the reply.
pub(super) async fn answer(mut events: Events, takes_stream: bool, is_subscription: bool) -> Response {
    let silence = if is_subscription { NOTICE_SILENCE } else { CALL_SILENCE };
    loop {
        match timeout(silence, events.next()).await {
            Ok(Some(event)) if !matches!(event, Event::Notice(_)) => return last(event),
            Ok(None) if takes_stream => return event_stream(stream::empty().boxed(), silence),
            Ok(None) => return empty(StatusCode::ACCEPTED),
            Ok(first) if takes_stream => {
                return event_stream(stream::iter(first).chain(events).boxed(), silence);
            }
            Err(_) if takes_stream => return event_stream(events, silence),
            _ => {}
        }
    }
}

pub(super) fn event_stream(events: Events, silence: Duration) -> Response {
    const COMMENT: Bytes = Bytes::from_static(b":\n\n");
    let chunks = stream::unfold(events, move |mut events| async move {
        let Ok(event) = timeout(silence, events.next()).await else { return Some((vec![COMMENT], events)) };
        let data = event?.into_pieces().into_iter().map(one_line);
        Some((
            ["event: message\ndata: ".into()].into_iter().chain(data).chain(["\n\n".into()]).collect(),
            events,
        ))
    });
    // Some clients show a response only once its body has begun.
    let chunks = stream::iter([COMMENT]).chain(chunks.flat_map(stream::iter));
    let mut response = Response::new(streamed(chunks.boxed()));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM_MIME_TYPE));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

fn streamed(chunks: BoxStream<'static, Bytes>) -> Body {
    Either::Right(StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk))).boxed()))
}
